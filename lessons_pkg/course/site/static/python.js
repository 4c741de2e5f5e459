// The page's one Python, which is downloaded on the first Run.

window.Python = (() => {
  const address = new URL(`worker.js${new URL(document.currentScript.src).search}`, document.currentScript.src);
  let worker, listener;

  // A busy worker cannot be interrupted, only ended. The next run starts another.
  function end(message) {
    if (!message.report) {
      worker?.terminate();
      worker = undefined;
    }
    const told = listener;
    listener = undefined;
    told?.(message);
  }

  const stop = () => listener && end({ stopped: true });

  // `hear` gets each message of the run. The last has `report`, `stopped`, `crashed` or `unavailable`.
  function run(code, check, hear) {
    stop();
    listener = hear;
    send({ code, check });
  }

  // Starting takes seconds on each page, which a reader who has it already can spend typing.
  const prepare = () => worker || send({});

  function send(message) {
    if (location.protocol === "file:") {
      return end({ unavailable: "this page was opened from a file, and not from a web server" });
    }
    try {
      worker ??= Object.assign(new Worker(address, { type: "module" }), {
        onmessage: ({ data, target }) => {
          if (target !== worker) return;
          if (data.report || data.crashed || data.unavailable) end(data);
          else listener?.(data);
        },
        onerror: ({ message }) => end({ unavailable: message || "its script did not arrive" }),
      });
      worker.postMessage(message);
    } catch (error) {
      end({ unavailable: error.message });
    }
  }

  return { run, stop, prepare };
})();
