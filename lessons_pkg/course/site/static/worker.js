// Run Python away from the page, so that an endless loop freezes nothing and can be stopped.

const FOLDER = new URL("python/", import.meta.url);
const download = fetch.bind(self);

// The browser's own cache may drop these files or ask about them again. This one keeps them,
// where it is allowed: not on a plain http:// host, and not when the disk is full.
const shelf = Promise.resolve().then(() => caches.open(`python ${FOLDER.pathname}`)).catch(() => null);

async function fetched(url, options) {
  const reply = await download(url, options).catch(() => {
    throw new Error(`${url.host} did not send ${url.pathname.split("/").pop()}`);
  });
  if (!reply.ok) throw new Error(`${url.host} answered ${reply.status} for ${url.pathname.split("/").pop()}`);
  return reply;
}

async function gather() {
  const { files, bytes } = await (await fetched(new URL("files.json", FOLDER), { cache: "no-cache" })).json();
  const urls = Object.entries(files).map(([name, path]) => [name, new URL(path, FOLDER)]);
  const kept = await shelf;
  for (const request of await kept?.keys() ?? []) {
    if (!urls.some(([, url]) => url.href === request.url)) await kept.delete(request);
  }
  let loaded = 0;
  return Object.fromEntries(await Promise.all(urls.map(async ([name, url]) => {
    const found = await (await kept?.match(url))?.blob();
    if (found) {
      loaded += found.size;
      return [name, found];
    }
    postMessage({ loaded, bytes });
    const reader = (await fetched(url)).body.getReader(), chunks = [];
    for (let part; !(part = await reader.read()).done;) {
      chunks.push(part.value);
      loaded += part.value.length;
      postMessage({ loaded, bytes });
    }
    const blob = new Blob(chunks);
    await kept?.put(url, new Response(blob)).catch(() => {});
    return [name, blob];
  })));
}

async function start() {
  const files = await gather();
  postMessage({ starting: true });
  // Pyodide would wait forever on a file that the browser cannot compile.
  if (!WebAssembly.validate(await files["pyodide.asm.wasm"].arrayBuffer())) {
    throw new Error("this browser cannot run it, or its download was damaged");
  }
  const script = (name) => import(URL.createObjectURL(new Blob([files[name]], { type: "text/javascript" })));
  // Pyodide asks for its other files by address. It gets those that were gathered.
  self.fetch = async (url) =>
    new Response(files[String(url).split("/").pop()], { headers: { "Content-Type": "application/wasm" } });
  const python = await (await script("pyodide.mjs")).loadPyodide({
    indexURL: FOLDER.href,
    createPyodideModule: (await script("pyodide.asm.mjs")).default,
    lockFileContents: await files["pyodide-lock.json"].text(),
    stdin: () => null,
  });
  const extractDir = python.runPython("import site; site.getsitepackages()[0]");
  for (const name of ["numpy.whl", "course.zip"]) {
    python.unpackArchive(await files[name].arrayBuffer(), "zip", { extractDir });
  }
  return python.pyimport("lessons_pkg.turns.page").attempt;
}

const lastLine = (error) => String(error?.message ?? error).trim().split("\n").pop().slice(0, 300);
let started;

// A message with no code only gets Python ready, and only if that needs no download.
onmessage = async ({ data: { code, check } }) => {
  if (!check && !(await (await shelf)?.keys())?.some(({ url }) => url.endsWith(".wasm"))) return;
  let attempt;
  try {
    attempt = await (started ??= start());
  } catch (error) {
    // A damaged file must not be used again. A broken connection has damaged none.
    if (!/did not send|answered \d|network/i.test(error?.message)) {
      for (const request of await (await shelf)?.keys() ?? []) await (await shelf).delete(request);
    }
    return postMessage({ unavailable: lastLine(error) });
  }
  if (!check) return;
  postMessage({ running: true });
  try {
    postMessage({ report: JSON.parse(attempt(code, check, (printed) => postMessage({ printed }))) });
  } catch (error) {
    postMessage({ crashed: lastLine(error) });
  }
};
