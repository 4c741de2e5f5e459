// Draw a reader's result: the numbers that `Picture.drawn_from` gives, as SVG.

window.drawPicture = ({ xlabel, ylabel, alt, marks }, width) => {
  const HEIGHT = 230, LEFT = 58, RIGHT = 14, TOP = 8, BOTTOM = 42;

  function shape(parent, name, attributes, text = "") {
    const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", name));
    for (const [attribute, value] of Object.entries(attributes)) element.setAttribute(attribute, value);
    element.textContent = text;
    return element;
  }

  // Cover the values with a little room to spare, and put about `count` round ticks among them.
  function axis(values, from, to, count) {
    const known = values.filter(Number.isFinite);
    let low = known.reduce((a, b) => Math.min(a, b), Infinity);
    let high = known.reduce((a, b) => Math.max(a, b), -Infinity);
    if (!Number.isFinite(high - low)) [low, high] = [0, 1];
    const spare = high - low > 1e-9 * Math.abs(high) ? (high - low) / 25 : Math.abs(high) / 10 || 1;
    [low, high] = [low - spare, high + spare];
    const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((times) => times * power >= rough) ?? 10);
    const ticks = Array.from({ length: count + 1 }, (_, i) => (Math.ceil(low / step) + i) * step);
    const place = (value) => (from + (to - from) * (value - low) / (high - low)).toFixed(1);
    return { place, ticks: ticks.filter((tick) => tick <= high) };
  }

  function label(tick) {
    const value = Number(tick.toPrecision(6)), size = Math.abs(value);
    return String(size >= 1e5 || (size && size < 1e-4) ? value.toExponential() : value).replace(/^-/, "−");
  }

  const figure = Object.assign(document.createElement("figure"), { className: "turn-picture" });
  const legend = figure.appendChild(document.createElement("div"));
  const svg = shape(figure, "svg", { viewBox: `0 0 ${width} ${HEIGHT}`, width, role: "img", "aria-label": alt });
  const floor = HEIGHT - BOTTOM;
  const x = axis(marks.flatMap((mark) => mark.x), LEFT, width - RIGHT, width < 420 ? 5 : 8);
  const y = axis(marks.flatMap((mark) => mark.y.flat()), floor, TOP, 6);
  const ticks = [
    ...x.ticks.map((tick) => `M${x.place(tick)} ${floor}v4`),
    ...y.ticks.map((tick) => `M${LEFT} ${y.place(tick)}h-4`),
  ];
  shape(svg, "path", { class: "axes", d: `M${LEFT} ${TOP}V${floor}H${width - RIGHT}${ticks.join("")}` });
  for (const tick of x.ticks) shape(svg, "text", { x: x.place(tick), y: floor + 17 }, label(tick));
  for (const tick of y.ticks) shape(svg, "text", { class: "end", x: LEFT - 6, y: y.place(tick), dy: 4 }, label(tick));
  shape(svg, "text", { x: (LEFT + width - RIGHT) / 2, y: HEIGHT - 6 }, xlabel);
  shape(svg, "text", { transform: `translate(11 ${(TOP + floor) / 2}) rotate(-90)` }, ylabel);

  marks.forEach((mark, place) => {
    const look = `${mark.kind} color-${place % 4}`;
    legend.append(Object.assign(document.createElement("span"), { className: look, textContent: mark.label }));
    for (const row of mark.y) {
      const known = (i) => Number.isFinite(mark.x[i]) && Number.isFinite(row[i]);
      const steps = row.map((value, i) => {
        if (!known(i)) return "";
        const at = `${x.place(mark.x[i])} ${y.place(value)}`;
        return mark.kind === "points" ? `M${at}h0` : `${known(i - 1) ? "L" : "M"}${at}`;
      });
      const weight = mark.y.length > 1 ? " faint" : row.length > 250 ? " fine" : "";
      shape(svg, "path", { class: look + weight, d: steps.join("") });
    }
  });
  return figure;
};
