// The words, the switches, the chart and the timeline. Text is only ever set as text.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const [view, chart, slider, play] = ["view", "chart", "frame", "play"].map(byId);
const gl = view.getContext("webgl2", { alpha: false, preserveDrawingBuffer: true });
const scene = gl && new Scene(view, gl, data);
const curves = Object.entries(data.forces), CURVE_COLORS = ["#d55e00", "#0072b2", "#7a3db8"], CHART_MARGIN = 52;
const rejected = data.choices.flatMap((choice, index) => (choice.cells.length ? [] : [index]));
let chosen = -1;
let startedAt = null; // the page's clock when the timeline's was at zero, while it plays

function add(parent, tag, text = "") {
  const element = document.createElement(tag);
  element.textContent = text;
  return (typeof parent === "string" ? byId(parent) : parent).appendChild(element);
}

function writeWords() {
  const title = byId("title");
  title.textContent = document.title = data.title;
  title.classList.toggle("succeeded", data.succeeded);
  for (const text of data.paragraphs) add("words", "p", text);
  if (!scene) notify("This browser has no WebGL 2, so the scene is not drawn.");
  for (const [name, corners] of Object.entries(data.views)) {
    add("views", "button", name).onclick = () => scene?.lookAt(corners).draw();
  }
  for (const layer of data.layers) {
    const label = add("layers", "label");
    const box = Object.assign(add(label, "input"), { type: "checkbox", checked: layer.on, autocomplete: "off" });
    add(label, "i").style.background = layer.items[0].color;
    add(label, "span", layer.name);
    box.onchange = () => {
      layer.on = box.checked;
      scene?.draw();
    };
  }
}

function notify(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

function offerChoices() {
  const addRow = (cells) => {
    const row = add("table", "tr");
    for (const text of cells) add(row, "td", text);
    return row;
  };
  addRow(data.heading);
  data.choices.forEach((choice, index) => {
    if (!choice.cells.length) return;
    choice.row = Object.assign(addRow(choice.cells), { tabIndex: 0 });
    choice.row.onclick = choice.row.onfocus = () => choose(index);
  });
  const step = (by) => choose(rejected.at((Math.max(rejected.indexOf(chosen), -Math.max(by, 0)) + by) % rejected.length));
  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  byId("rejected").hidden = !rejected.length;
  byId("choosing").hidden = !data.choices.length;
  view.onclick = ({ offsetX, offsetY }) => {
    if (!scene || scene.dragged > 3) return;
    const found = data.choices.filter((choice) => choice.row), offered = found.length ? found : data.choices;
    choose(scene.handAt(offered.map((choice) => choice.hand), offsetX, offsetY));
  };
  if (data.heading.length) choose(data.first_choice);
}

function choose(index) {
  if (index < 0) return;
  chosen = index;
  data.choices.forEach(({ row }, each) => row?.setAttribute("aria-selected", each === index));
  const place = rejected.includes(index) ? ` (${rejected.indexOf(index) + 1} of ${rejected.length} shown)` : "";
  byId("chosen").textContent = data.choices[index].words + place;
  if (scene) Object.assign(scene, { choice: index }).draw();
}

function drawChart(frame) {
  const [width, height] = [chart.clientWidth, chart.clientHeight], pen = chart.getContext("2d");
  Object.assign(chart, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const most = Math.max(1e-3, ...curves.flatMap(([, forces]) => forces));
  const x = (i) => CHART_MARGIN + ((width - CHART_MARGIN) * data.times[i]) / data.times.at(-1);
  const y = (force) => height - 20 - ((height - 46) * force) / most;
  for (const force of [0, most / 2, most]) {
    pen.fillStyle = "#ddd";
    pen.fillRect(CHART_MARGIN, y(force), width, 1);
    pen.fillStyle = "#666";
    pen.fillText(`${Number(force.toPrecision(3))} N`, 0, y(force) + 4);
  }
  const end = data.times.at(-1), decade = 10 ** Math.floor(Math.log10(end / 4));
  const tick = decade * [1, 2, 5, 10].find((factor) => end / (decade * factor) < width / 70 || factor === 10);
  for (let time = 0; time <= end; time += tick) {
    const at = CHART_MARGIN + ((width - CHART_MARGIN) * time) / end;
    pen.fillRect(at, y(0), 1, 5);
    pen.fillText(`${Number(time.toPrecision(3))} s`, at + 3, height - 4);
  }
  pen.fillRect(x(frame), 20, 1, height - 40);
  if (data.worst_frame !== null) {
    pen.fillStyle = MARKED;
    pen.fillRect(x(data.worst_frame), 20, 2, height - 40);
    pen.fillText("least to spare", Math.min(x(data.worst_frame) + 5, width - 85), 36);
  }
  curves.forEach(([name, forces], index) => {
    pen.strokeStyle = pen.fillStyle = CURVE_COLORS[index];
    pen.lineWidth = 2;
    pen.beginPath();
    forces.forEach((force, i) => force !== null && pen[forces[i - 1] === null ? "moveTo" : "lineTo"](x(i), y(force)));
    pen.stroke();
    const now = forces[frame] === null ? "" : `: ${forces[frame].toFixed(1)} N`;
    pen.fillText(name + now, CHART_MARGIN + Math.min(220, (width - CHART_MARGIN) / curves.length) * index, 13);
  });
}

function show(frame) {
  slider.value = frame;
  const place = data.times.length ? `${data.times[frame].toFixed(2)} s` : `${frame + 1} of ${data.captions.length}`;
  byId("caption").textContent = `${place}: ${data.captions[frame]}`;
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

function onKey(event) {
  const { key, shiftKey, target } = event, frame = slider.valueAsNumber;
  const turn = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] }[key];
  const isOwn = target === slider ? turn : key === " " && target.matches?.("button, input");
  if (event.ctrlKey || event.metaKey || event.altKey || isOwn) return;
  const corners = Object.values(data.views)[key - 1];
  if (turn) scene?.drag(...turn, shiftKey);
  else if (corners) scene?.lookAt(corners).draw();
  else if ("+=-".includes(key)) scene?.zoom(key === "-" ? 0.15 : -0.15);
  else if (",.".includes(key)) seek(Math.max(0, Math.min(slider.max, frame + (key === "." ? 1 : -1))));
  else if (key === " " && data.times.length) play.click();
  else return;
  event.preventDefault();
}

writeWords();
offerChoices();
document.onkeydown = onKey;
view.addEventListener("webglcontextlost", (event) => {
  event.preventDefault(); // so that the browser may restore it
  notify("The browser has stopped drawing the scene. Reload the page if it does not come back.");
});
view.addEventListener("webglcontextrestored", () => {
  notify("");
  scene.load().draw();
});
// After Back, a browser may put its own memory of the switches in place of ours.
window.onpageshow = () => document.querySelectorAll("#layers input").forEach((box) => box.onchange());
slider.max = data.captions.length - 1;
byId("timeline").hidden = data.captions.length < 2;
chart.hidden = !curves.length;
play.hidden = !data.times.length;
play.onclick = () => setPlaying(startedAt === null);
slider.oninput = () => seek(slider.valueAsNumber);
chart.onpointerdown = chart.onpointermove = ({ buttons, offsetX }) => {
  if (buttons) seek(frameAt((data.times.at(-1) * (offsetX - CHART_MARGIN)) / (chart.clientWidth - CHART_MARGIN)));
};
window.onresize = () => show(slider.valueAsNumber);
show(data.first_frame);
