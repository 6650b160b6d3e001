const SILENCE_MS = 1500;
const RETRY_MS = 1000;
const STOP_ADVICE = 'Run cvrl stop in a terminal, or use the emergency stop.';

const byId = (id) => document.getElementById(id);
const [pause, slider, clock] = byId('playback').children;
const shown = {};
let socket = null;
let heardAt = performance.now();
let undrawn = 0;
let rows = [];
let strips = [];
let stopPending = null;
let isDragging = false;

function ask(request) {
  const isOpen = socket.readyState === WebSocket.OPEN;
  if (isOpen) socket.send(JSON.stringify(request));
  return isOpen;
}

function connect() {
  socket = new WebSocket(`ws://${location.host}/socket`);
  socket.onmessage = (event) => receive(JSON.parse(event.data));
  socket.onclose = () => {
    showStaleness();
    setTimeout(connect, RETRY_MS);
  };
}

function receive(news) {
  if ('stopped' in news) {
    clearTimeout(stopPending);
    byId('stopped').textContent = `${new Date().toLocaleTimeString()}: ${news.stopped}`;
    return;
  }
  heardAt = performance.now();
  // The answer to an earlier Stop must not stand above a rig that is armed again.
  if (news.armed && !shown.armed) byId('stopped').textContent = '';
  Object.assign(shown, news);
  for (const name of ['title', 'subtitle']) {
    if (name in news) byId(name).textContent = byId(name).title = news[name];
  }
  if ('title' in news) document.title = news.title;
  // The server has escaped every text in these.
  for (const name of ['findings', 'stage', 'gauges', 'strips', 'curve']) {
    if (name in news) byId(name).innerHTML = news[name];
  }
  if ('strips' in news) strips = [...byId('strips').children].map(readStrip);
  if (news.afresh) rows = [];
  if (news.rows) rows = rows.concat(news.rows);
  const oldest = shown.now[0] + (strips[0]?.seconds ?? 0);
  rows = rows.filter((row) => row[0] >= oldest);
  if (!undrawn++) requestAnimationFrame(draw);
}

function readStrip(element) {
  const [columns, x, y] = ['columns', 'x', 'y'].map((name) => JSON.parse(element.dataset[name]));
  const pixel = ([low, high, start, end]) => (value) =>
    Math.round(10 * (start + ((value - low) * (end - start)) / (high - low))) / 10;
  return { columns, seconds: x[0], across: pixel(x), down: pixel(y), paths: element.querySelectorAll('path.line') };
}

function draw() {
  for (; undrawn; undrawn--) ask({ do: 'next' });
  document.body.classList.toggle('pushable', shown.pushable);
  byId('curve').classList.toggle('first', shown.curveFirst);
  showStaleness();
  drawRig();
  strips.forEach(drawStrip);
  for (const meter of document.querySelectorAll('meter')) meter.value = Math.abs(shown.now[meter.dataset.column] ?? 0);
  byId('playback').hidden = !shown.playback;
  if (shown.playback) {
    const { position, length, paused } = shown.playback;
    slider.max = length;
    if (!isDragging) slider.value = position;
    clock.value = `${position.toFixed(1)} s`;
    pause.textContent = paused ? 'Play' : 'Pause';
  }
}

function drawRig() {
  const stage = byId('stage');
  if (!shown.pose.length || shown.pose.flat().includes(null)) return;
  stage.querySelectorAll('.link').forEach((link, number) => {
    const [x0, y0, x1, y1] = shown.pose[number];
    link.setAttribute('d', `M${x0} ${y0}L${x1} ${y1}`);
    link.nextElementSibling.setAttribute('transform', `translate(${x1} ${y1})`);
  });
  const base = stage.querySelector('.base');
  base.setAttribute('d', `M${shown.pose[0].slice(0, 2)}${base.dataset.shape}`);
  const goal = stage.querySelector('.goal');
  goal?.classList.toggle('reached', shown.pose.at(-1)[3] < goal.height.baseVal.value);
  stage.querySelector('.trail').setAttribute('d', shown.trail);
}

function drawStrip({ columns, across, down, paths }) {
  columns.forEach((column, index) => {
    let path = '';
    let pen = 'M';
    for (const row of rows) {
      if (row[column] !== null) path += `${pen}${across(row[0] - shown.now[0])} ${down(row[column])}`;
      pen = row[column] === null ? 'M' : 'L';
    }
    paths[index].setAttribute('d', path);
  });
}

function showStaleness() {
  const silence = performance.now() - heardAt;
  const isCutOff = silence > SILENCE_MS || socket.readyState === WebSocket.CLOSED;
  const lost = `Nothing has come for ${Math.round(silence / 1000)} s, so Stop cannot work from here.`;
  const reason = isCutOff ? `${shown.stale || 'the run has ended, or the connection is lost.'} ${lost}` : shown.stale;
  const text = reason ? `Stale: ${reason}` : '';
  if (byId('stale').textContent !== text) byId('stale').textContent = text;
  document.body.classList.toggle('stale', Boolean(reason));
}

byId('stop').onclick = () => {
  const report = (text) => (byId('stopped').textContent = text);
  clearTimeout(stopPending);
  report(ask({ do: 'stop' }) ? 'Stopping…' : `NOT STOPPED: there is no connection. ${STOP_ADVICE}`);
  if (socket.readyState === WebSocket.OPEN) {
    stopPending = setTimeout(report, SILENCE_MS, `NOT CONFIRMED: no answer has come. ${STOP_ADVICE}`);
  }
};

byId('stage').onclick = (event) => {
  const picture = event.target.closest('svg');
  if (!picture || !shown.pushable) return;
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
  ask({ do: 'push', x, y });
  byId('ripple').setAttribute('transform', `translate(${x} ${y})`);
  byId('ripple').animate({ r: ['6px', '70px'], opacity: [0.5, 0] }, 450);
};

pause.onclick = () => ask({ do: 'play', paused: !shown.playback.paused });
slider.oninput = () => {
  isDragging = true;
  ask({ do: 'play', position: slider.valueAsNumber, paused: shown.playback.paused });
};
slider.onchange = () => (isDragging = false);

connect();
setInterval(showStaleness, 250);
