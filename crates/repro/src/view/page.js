"use strict";
// The overview, the kernels, the errors and the calls. Text from the capture enters the page only as
// text nodes, never as markup.

const capture = JSON.parse(document.getElementById("document").textContent);
const section = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child !== null && child !== undefined));
  return made;
}

function scaled(value, step, units) {
  const power = Math.min(units.length - 1, Math.floor(Math.log(Math.max(value, 1)) / Math.log(step)));
  return `${Number((value / step ** power).toPrecision(3))} ${units[power]}`;
}
const showTime = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
const showBytes = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const callLink = (number) => element("a", { href: `#call-${number}` }, `${number}`);
const note = (text) => element("p", { className: "quiet" }, text);
const row = (cells, properties = {}) => element("tr", properties, cells.map((cell) => element("td", {}, cell)));

function table(headings, rows, className = "") {
  const head = element("tr", {}, headings.map((heading) => element("th", {}, heading)));
  return element("div", { className: "scroll" }, element("table", { className }, head, rows));
}

function showOverview() {
  const { capture: own, other, command, ended, errorCount, leftOut } = capture;
  document.title = document.querySelector("h1").textContent = other ? `${own.name} and ${other.name}` : own.name;
  const chip = (text, isBad) => element("span", { className: isBad ? "chip error" : "chip" }, text);
  const launches = capture.kernels.reduce((sum, kernel) => sum + kernel.count, 0);
  section("about").append(
    element("p", {}, ended && chip(ended, ended !== "exit 0"), chip(showTime(capture.duration)),
      chip(counted(capture.callCount, "call")), chip(counted(launches, "launch", "launches")),
      chip(counted(errorCount, "error"), errorCount > 0), element("span", { className: "code" }, command)),
    note(other ? `A: ${own.device}. B: ${other.device}. Only the data is compared; all else is A's.` : own.device),
  );
  if (leftOut.length) {
    section("about").append(element("ul", { className: "warning" }, leftOut.map((text) => element("li", {}, text))));
  }
}

function sourceView(kernel) {
  const source = capture.sources[kernel.source];
  if (typeof source?.text !== "string") {
    return [note(source ? "The source is left out." : "The program was made from a binary, or was linked.")];
  }
  const lines = source.text.split("\n");
  const view = element("pre", { className: "source" },
    element("span", {}, lines.map((_, at) => at + 1).join("\n")), element("span", {}, source.text));
  const first = lines.findIndex((line) => line.replaceAll(" (", "(").includes(` ${kernel.name}(`));
  setTimeout(() => (view.scrollTop = (Math.max(first - 1, 0) / lines.length) * view.scrollHeight));
  return [note(`Build options: ${source.options || "none"}`), view];
}

function showKernels() {
  const sizes = (list) => (list?.length ? list.join(" × ") : "–");
  for (const kernel of capture.kernels.sort((one, other) => other.time - one.time)) {
    const kind = kernel.isProfiled ? "on the device" : "until known complete";
    const time = kernel.count ? `, ${showTime(kernel.time / kernel.count)} each ${kind}` : "";
    const details = element("details", {}, element("summary", {}, element("b", {}, kernel.name),
      element("span", { className: "code" }, `(${kernel.parameters.join(", ")}) `),
      element("small", {}, counted(kernel.count, "launch", "launches") + time)));
    const launch = ({ call, sizes: [offset, global, local], time, arguments: values }) =>
      row([callLink(call), showTime(time), sizes(global), sizes(local), sizes(offset), values.join(", ")]);
    const headings = ["call", "time", "global size", "local size", "offset", "arguments"];
    const fill = () => details.append(kernel.count ? table(headings, kernel.rows.map(launch)) : "", ...sourceView(kernel));
    details.addEventListener("toggle", fill, { once: true });
    section("kernels").append(details);
  }
  if (!capture.kernels.length) {
    section("kernels").append(note("No kernel was created."));
  }
  // A program that failed to build has no kernel.
  capture.sources.forEach((_, source) => {
    if (!capture.kernels.some((kernel) => kernel.source === source)) {
      const summary = element("summary", {}, `Program ${source + 1}, from which no kernel was made`);
      section("kernels").append(element("details", {}, summary, sourceView({ source })));
    }
  });
}

function showProblems() {
  const { errors, findings } = capture;
  section("problems").append(
    ...errors.map(([call, text]) => element("pre", { className: "error" }, callLink(call), `  ${text}`)),
    errors.length ? "" : note("No call failed."),
    ...(findings ?? []).map(([severity, text]) => element("pre", { className: severity }, text)),
    findings?.length ? "" : note(findings ? "cltape check found nothing." : "The kernels were not checked. cltape view --check does that."),
  );
}

function showCalls() {
  const rows = capture.calls.map(([number, time, text]) =>
    row([`${number}`, `${(time / 1e6).toFixed(3)} ms`, text], { id: `call-${number}` }));
  const filter = element("input", { type: "search", placeholder: "Filter, such as a kernel's name", size: 40 });
  filter.oninput = () => rows.forEach((row, at) => (row.hidden = !capture.calls[at][2].includes(filter.value)));
  section("calls").append(element("p", {}, filter), table(["call", "time", ""], rows, "code"));
}

showOverview();
showKernels();
showProblems();
showCalls();
