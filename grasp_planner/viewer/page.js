// The words, the switches, the chart and the timeline. Text is only ever set as text.

const data = JSON.parse(document.getElementById("data").textContent);
const [view, chart, slider, play] = ["view", "chart", "frame", "play"].map((id) => document.getElementById(id));
const gl = view.getContext("webgl2", { alpha: false, preserveDrawingBuffer: true });
const scene = gl && new Scene(view, gl, data);
const curves = Object.entries(data.forces), CURVE_COLORS = ["#d55e00", "#0072b2"], CHART_MARGIN = 52;
let startedAt = null; // the page's clock when the timeline's was at zero, while it plays

function add(parent, tag, text = "") {
  const element = document.createElement(tag);
  element.textContent = text;
  return (typeof parent === "string" ? document.getElementById(parent) : parent).appendChild(element);
}

function writeWords() {
  const title = document.getElementById("title");
  title.textContent = document.title = data.title;
  title.classList.toggle("succeeded", data.succeeded);
  for (const text of data.paragraphs) add("words", "p", text);
  if (!scene) add("words", "p", "This browser has no WebGL 2, so the scene is not drawn.");
  for (const cells of data.table) {
    const row = add("table", "tr");
    for (const text of cells) add(row, "td", text);
  }
  for (const [name, corners] of Object.entries(data.views)) {
    add("views", "button", name).onclick = () => scene?.lookAt(corners).draw();
  }
  for (const layer of data.layers) {
    const label = add("layers", "label");
    const box = Object.assign(add(label, "input"), { type: "checkbox", checked: layer.on });
    add(label, "i").style.background = layer.items[0].color;
    add(label, "span", layer.name);
    box.onchange = () => {
      layer.on = box.checked;
      scene?.draw();
    };
  }
}

function drawChart(frame) {
  const [width, height] = [chart.clientWidth, chart.clientHeight], pen = chart.getContext("2d");
  Object.assign(chart, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const most = Math.max(1e-3, ...curves.flatMap(([, forces]) => forces));
  const x = (i) => CHART_MARGIN + ((width - CHART_MARGIN) * data.times[i]) / data.times.at(-1);
  const y = (force) => height - 8 - ((height - 34) * force) / most;
  for (const force of [0, most / 2, most]) {
    pen.fillStyle = "#ddd";
    pen.fillRect(CHART_MARGIN, y(force), width, 1);
    pen.fillStyle = "#666";
    pen.fillText(`${Number(force.toPrecision(3))} N`, 0, y(force) + 4);
  }
  pen.fillRect(x(frame), 20, 1, height);
  curves.forEach(([name, forces], index) => {
    pen.strokeStyle = pen.fillStyle = CURVE_COLORS[index];
    pen.lineWidth = 2;
    pen.beginPath();
    forces.forEach((force, i) => force !== null && pen[forces[i - 1] === null ? "moveTo" : "lineTo"](x(i), y(force)));
    pen.stroke();
    const now = forces[frame] === null ? "" : `: ${forces[frame].toFixed(1)} N`;
    pen.fillText(name + now, CHART_MARGIN + 220 * index, 13);
  });
}

function show(frame) {
  slider.value = frame;
  const place = data.times.length ? `${data.times[frame].toFixed(2)} s` : `${frame + 1} of ${data.captions.length}`;
  document.getElementById("caption").textContent = `${place}: ${data.captions[frame]}`;
  if (curves.length) drawChart(frame);
  if (scene) Object.assign(scene, { frame }).draw();
}

const frameAt = (time) => Math.max(data.times.findLastIndex((each) => each <= time), 0);

function setPlaying(isOn) {
  const frame = slider.value === slider.max ? 0 : slider.valueAsNumber;
  startedAt = isOn ? performance.now() - 1000 * data.times[frame] : null;
  play.textContent = isOn ? "Pause" : "Play";
  if (isOn) requestAnimationFrame(advance);
}

function advance() {
  if (startedAt === null) return;
  show(frameAt((performance.now() - startedAt) / 1000));
  if (slider.value === slider.max) setPlaying(false);
  else requestAnimationFrame(advance);
}

function seek(frame) {
  setPlaying(false);
  show(frame);
}

writeWords();
slider.max = data.captions.length - 1;
document.getElementById("timeline").hidden = data.captions.length < 2;
chart.hidden = !curves.length;
play.hidden = !data.times.length;
play.onclick = () => setPlaying(startedAt === null);
slider.oninput = () => seek(slider.valueAsNumber);
chart.onclick = ({ offsetX }) =>
  seek(frameAt((data.times.at(-1) * (offsetX - CHART_MARGIN)) / (chart.clientWidth - CHART_MARGIN)));
window.onresize = () => show(slider.valueAsNumber);
show(data.first_frame);
