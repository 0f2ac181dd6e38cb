
// The timeline: a lane for each thread, two for each queue, and the memory in use below them.

function showTimeline() {
  const [LABELS, AXIS, LANE, MEMORY] = [150, 18, 30, 44];
  const { lanes, memory } = capture;
  const whole = Math.max(capture.duration, 1, ...lanes.map((lane) => lane.bars.at(-1)?.[1] ?? 0));
  const peak = memory.reduce((most, [, bytes]) => Math.max(most, bytes), 0);
  const [canvas, readout] = [element("canvas", {}), element("p", { className: "readout code" })];
  const height = AXIS + lanes.length * LANE + MEMORY;
  let [from, span] = [0, whole];
  section("timeline").append(canvas, readout);
  canvas.style.height = `${height}px`;
  const room = () => canvas.clientWidth - LABELS;
  const xOf = (time) => LABELS + Math.min(Math.max((time - from) / span, 0), 1) * room();
  const timeOf = (x) => from + ((x - LABELS) / room()) * span;
  const hue = (name) => [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 7);

  function draw() {
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, height * devicePixelRatio];
    const [pen, ink] = [canvas.getContext("2d"), getComputedStyle(canvas).color];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    const box = (colour, ...place) => ((pen.fillStyle = colour), pen.fillRect(...place));
    const write = (colour, ...text) => ((pen.fillStyle = colour), pen.fillText(...text));
    const label = (text, y) => text.split("\n").forEach((line, at) => write(at ? "#888" : ink, line, 0, y + 13 + 12 * at));
    const power = 10 ** Math.floor(Math.log10(span / 4));
    const step = power * [1, 2, 5, 10].find((factor) => span / power / factor <= 10);
    for (let time = Math.ceil(from / step) * step; time < from + span; time += step) {
      box("#8883", xOf(time), 0, 1, height);
      write("#888", `${Number((time / 1e6).toPrecision(9))} ms`, xOf(time) + 3, 11);
    }
    lanes.forEach(({ name, bars }, index) => {
      const y = AXIS + index * LANE;
      label(name, y);
      for (const [start, end, title, , count] of bars.filter(([start, end]) => end >= from && start <= from + span)) {
        const [x, width] = [xOf(start), Math.max(xOf(end) - xOf(start), 1)];
        box(count > 1 ? "#9ab" : `hsl(${hue(title)} 60% 70%)`, x, y + 3, width, LANE - 6);
        if (count === 1 && width > 30 && pen.measureText(title).width < width - 6) {
          write("#000", title, x + 3, y + 19);
        }
      }
    });
    label(`memory in use\n${showBytes(peak)} at most`, height - MEMORY);
    memory.forEach(([time, bytes], at) => {
      const width = Math.max(xOf(memory[at + 1]?.[0] ?? whole) - xOf(time), time >= from && time <= from + span);
      box("#7ad", xOf(time), height, width, (-bytes / (peak || 1)) * (MEMORY - 4));
    });
  }

  function barAt({ offsetX, offsetY }) {
    const near = ([start, end]) => start <= timeOf(offsetX + 2) && end >= timeOf(offsetX - 2);
    return lanes[Math.floor((offsetY - AXIS) / LANE)]?.bars.findLast(near);
  }

  function move(start, length) {
    span = Math.min(Math.max(length, 1000), whole);
    from = Math.min(Math.max(start, 0), whole - span);
    draw();
  }

  canvas.onpointermove = (event) => {
    if (event.buttons) {
      move(from - (event.movementX / room()) * span, span);
    }
    const [start, end, title, call, count] = barAt(event) ?? [];
    const bytes = memory.findLast(([time]) => time <= timeOf(event.offsetX))?.[1] ?? 0;
    const others = count > 1 ? ` and ${count - 1} more` : "";
    readout.replaceChildren(...(call ? ["call ", callLink(call), `${others}: ${title}, ${showTime(end - start)}; `] : []),
      `${showBytes(bytes)} in use`);
  };
  canvas.onwheel = (event) => {
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      const [time, factor] = [timeOf(event.offsetX), event.deltaY > 0 ? 1.4 : 1 / 1.4];
      move(time - (time - from) * factor, span * factor);
    }
  };
  canvas.ondblclick = () => move(0, whole);
  addEventListener("resize", draw);
  draw();
}

showTimeline();
