"use strict";
// Draws a page's layers in WebGL, from a camera that orbits a point with z up.

const VERTEX_SHADER = `#version 300 es
in vec3 position;
uniform mat3x4 pose, camera;  // the rows of each 3×4 transform
uniform vec3 lens;            // focal lengths in x and y, and the distance to the target
uniform vec2 nudge;
uniform float pointSize;
out vec3 seen;
void main() {
  seen = vec4(vec4(position, 1) * pose, 1) * camera;
  float near = lens.z / 50.0;
  gl_Position = vec4(seen.xy * lens.xy - nudge * seen.z, -seen.z - 2.0 * near, -seen.z);
  gl_PointSize = pointSize;
}`;
const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec3 seen;
uniform vec4 color;
uniform bool shaded;
out vec4 pixel;
void main() {
  vec3 normal = normalize(cross(dFdx(seen), dFdy(seen)));
  float light = shaded ? 0.72 + 0.33 * dot(normal, vec3(0.35, 0.65, 0.67)) : 1.0;
  pixel = vec4(color.rgb * light, color.a);
}`;
const MARKED = "#e0201b", FOCAL_LENGTH = 2.6, HIDDEN_LINE_OPACITY = 0.3;
const POINT_SIZE = 3, CLICK_REACH = 14; // CSS pixels

const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const rgb = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16) / 255);
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

class Scene {
  constructor(canvas, gl, data) {
    Object.assign(this, { canvas, gl, data, layers: data.layers, frame: 0, choice: -1 });
    this.lookAt(Object.values(data.views)[0] ?? [[-1, -1, -1], [1, 1, 1]]);
    for (const item of this.layers.flatMap((layer) => layer.items)) item.poses = unpack(item.poses, Float32Array);
    this.load().followPointer();
  }

  // Also after the browser has taken the context away and given it back.
  load() {
    this.program = this.compile();
    this.geometries = this.data.geometries.map((geometry) => this.upload(geometry));
    return this;
  }

  lookAt([low, high]) {
    Object.assign(this, { azimuth: -0.7, elevation: 0.45 });
    this.target = low.map((value, i) => (value + high[i]) / 2);
    this.distance = 1.35 * Math.max(Math.hypot(...low.map((value, i) => high[i] - value)), 0.05);
    return this;
  }

  compile() {
    const gl = this.gl, program = gl.createProgram();
    for (const [type, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    return program;
  }

  upload({ kind, points, faces }) {
    const gl = this.gl, array = gl.createVertexArray();
    const fill = (target, numbers) => {
      gl.bindBuffer(target, gl.createBuffer());
      gl.bufferData(target, numbers, gl.STATIC_DRAW);
      return numbers.length;
    };
    gl.bindVertexArray(array);
    const count = fill(gl.ARRAY_BUFFER, unpack(points, Float32Array)) / 3;
    gl.enableVertexAttribArray(0);
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);
    return { kind, array, count: faces ? fill(gl.ELEMENT_ARRAY_BUFFER, unpack(faces, Uint32Array)) : count };
  }

  // The camera's right, up and backward directions.
  axes() {
    const [ca, sa] = [Math.cos(this.azimuth), Math.sin(this.azimuth)];
    const [ce, se] = [Math.cos(this.elevation), Math.sin(this.elevation)];
    return [[-sa, ca, 0], [-se * ca, -se * sa, ce], [ce * ca, ce * sa, se]];
  }

  // By pixels of the pointer.
  drag(dx, dy, isPan) {
    if (isPan) {
      const [right, up] = this.axes(), step = (2 * this.distance) / FOCAL_LENGTH / this.canvas.clientHeight;
      this.target = this.target.map((value, i) => value + step * (dy * up[i] - dx * right[i]));
    } else {
      this.azimuth -= dx / 150;
      this.elevation = Math.max(-1.55, Math.min(1.55, this.elevation + dy / 150));
    }
    this.draw();
  }

  zoom(share) {
    this.distance *= Math.exp(share);
    this.draw();
  }

  followPointer() {
    const canvas = this.canvas;
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = () => (this.dragged = 0);
    canvas.onpointermove = ({ buttons, shiftKey, movementX: dx, movementY: dy }) => {
      if (!buttons) return;
      this.dragged += Math.hypot(dx, dy);
      this.drag(dx, dy, buttons !== 1 || shiftKey);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.max(-0.2, Math.min(0.2, event.deltaY / 400)));
    };
  }

  // In CSS pixels of the canvas.
  project(point) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const [x, y, z] = this.axes().map((axis) => dot(axis, point) - dot(axis, this.target));
    const scale = (FOCAL_LENGTH * Math.min(width, height)) / 2 / (this.distance - z);
    return [width / 2 + x * scale, height / 2 - y * scale];
  }

  // The index of the hand whose segments pass nearest to a pixel, or -1.
  handAt(hands, x, y) {
    const gaps = hands.map((ends) => {
      const pixels = ends.map((end) => this.project(end)).map(([u, v]) => [u - x, v - y]);
      return Math.min(...pixels.filter((_, i) => i % 2 === 0).map((a, i) => {
        const along = pixels[2 * i + 1].map((value, k) => value - a[k]);
        const share = Math.max(0, Math.min(1, -dot(a, along) / (dot(along, along) || 1)));
        return Math.hypot(...a.map((value, k) => value + share * along[k]));
      }));
    });
    return gaps.indexOf(Math.min(CLICK_REACH, ...gaps));
  }

  uniform(name) {
    return this.gl.getUniformLocation(this.program, name);
  }

  draw() {
    const { gl, canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => size * devicePixelRatio);
    if (canvas.width !== Math.floor(width) || canvas.height !== Math.floor(height)) Object.assign(canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.clearColor(0.97, 0.97, 0.98, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    const rows = this.axes().map((axis, i) => [...axis, -dot(axis, this.target) - (i === 2) * this.distance]);
    gl.uniformMatrix3x4fv(this.uniform("camera"), false, rows.flat());
    const focal = FOCAL_LENGTH * Math.min(width, height);
    gl.uniform3f(this.uniform("lens"), focal / width, focal / height, this.distance);
    gl.uniform1f(this.uniform("pointSize"), POINT_SIZE * devicePixelRatio);

    const items = this.layers
      .flatMap((layer) => (layer.on ? layer.items : []))
      .filter((item) => (item.choice ?? this.choice) === this.choice)
      .sort((a, b) => (b.opacity ?? 1) - (a.opacity ?? 1));
    const lines = items.filter((item) => this.geometries[item.geometry].kind === "lines");
    items.filter((item) => !lines.includes(item)).forEach((item) => this.drawItem(item, item.opacity));
    // WebGL's lines are one pixel wide, so they are drawn thrice. Those inside a solid show faintly.
    for (const nudge of [[(2 * devicePixelRatio) / width, 0], [0, (2 * devicePixelRatio) / height], [0, 0]]) {
      gl.uniform2fv(this.uniform("nudge"), nudge);
      lines.forEach((item) => this.drawItem(item, 1));
    }
    gl.disable(gl.DEPTH_TEST);
    lines.forEach((item) => this.drawItem(item, HIDDEN_LINE_OPACITY));
    gl.enable(gl.DEPTH_TEST);
  }

  drawItem(item, opacity) {
    const gl = this.gl, { kind, array, count } = this.geometries[item.geometry];
    const start = item.poses.length > 12 ? 12 * this.frame : 0, pose = item.poses.subarray(start, start + 12);
    if (Number.isNaN(pose[0])) return;
    gl.uniformMatrix3x4fv(this.uniform("pose"), false, pose);
    gl.uniform4f(this.uniform("color"), ...rgb(item.marked?.includes(this.frame) ? MARKED : item.color), opacity);
    gl.uniform1i(this.uniform("shaded"), kind === "triangles");
    gl.bindVertexArray(array);
    if (kind === "triangles") gl.drawElements(gl.TRIANGLES, count, gl.UNSIGNED_INT, 0);
    else gl.drawArrays(kind === "lines" ? gl.LINES : gl.POINTS, 0, count);
  }
}
