
// The transfers: each as a picture or as numbers, and beside its partner where there are two captures.

function halfToFloat(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const size = exponent === 31 ? (fraction ? NaN : Infinity) : (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
  return bits >> 15 ? -size : size;
}

const TYPES = {
  uchar: Uint8Array, char: Int8Array, ushort: Uint16Array, short: Int16Array, uint: Uint32Array, int: Int32Array,
  ulong: BigUint64Array, long: BigInt64Array, half: Uint16Array, float: Float32Array, double: Float64Array,
};
// A picture has at most this many rows and columns, and the numbers come in pages.
const [LONGEST_SIDE, ROWS, COLUMNS] = [16384, 32, 16];
const unpacked = new Map();

async function valuesOf(blob, type) {
  if (!unpacked.has(blob)) {
    const text = atob(capture.data.blobs[blob]);
    const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
    const inflater = new DecompressionStream("deflate");
    unpacked.set(blob, new Response(new Response(bytes).body.pipeThrough(inflater)).arrayBuffer());
  }
  const [buffer, Type] = [await unpacked.get(blob), TYPES[type]];
  const values = new Type(buffer, 0, Math.floor(buffer.byteLength / Type.BYTES_PER_ELEMENT));
  return type === "half" ? Float32Array.from(values, halfToFloat) : values;
}

// Nine digits tell any two floats apart, and fewer are shown where they do.
function showValue(value, type) {
  const isEnough = (digits) => Math.fround(Number(value.toPrecision(digits))) === value;
  return type === "float" || type === "half" ? `${Number(value.toPrecision([6, 7, 8].find(isEnough) ?? 9))}` : `${value}`;
}

// An image knows its shape. A buffer may have that of a launch, and is else taken as a square.
function guessShape({ size, type, image }) {
  const count = size / TYPES[type].BYTES_PER_ELEMENT;
  if (image) {
    return [image.width, image.bytes / TYPES[type].BYTES_PER_ELEMENT];
  }
  const launch = capture.shapes.find(([width, height]) => [1, 2, 3, 4].includes(count / width / height));
  return launch ? [launch[0], count / launch[0] / launch[1]] : [2 ** Math.ceil(Math.log2(Math.max(count, 1)) / 2), 1];
}

function range(sides, type) {
  let [low, high] = type === "uchar" ? [0, 255] : [Infinity, -Infinity];
  for (const values of type === "uchar" ? [] : sides) {
    for (let at = 0; at < values.length; at++) {
      const value = Number(values[at]);
      if (Number.isFinite(value)) {
        low = Math.min(low, value);
        high = Math.max(high, value);
      }
    }
  }
  return low <= high ? [low, high] : [0, 1];
}

const differ = (one, other) => one !== other && (one === one || other === other);

function showPictures(transfer, sides, { type, width, channels }, readout) {
  const pixels = Math.floor(sides[0].length / channels);
  const height = Math.min(Math.ceil(pixels / width), LONGEST_SIDE) || 1;
  const [low, high] = range(sides, type);
  const isImage = transfer.image && channels === guessShape(transfer)[1];
  const order = isImage ? transfer.image.order : [[0], [0, 1, 2], [0, 1, 2], [0, 1, 2]][channels - 1];
  const level = (values, pixel, colour) => {
    const channel = order[order.length < 3 ? 0 : colour];
    return channel < channels ? ((Number(values[pixel * channels + channel]) - low) * 255) / (high - low || 1) : 0;
  };
  const figure = (caption, paint) => {
    const [canvas, image] = [element("canvas", { width, height }), new ImageData(width, height)];
    for (let pixel = 0; pixel < Math.min(pixels, width * height); pixel++) {
      for (let colour = 0; colour < 4; colour++) {
        image.data[4 * pixel + colour] = colour < 3 ? paint(pixel, colour) : 255;
      }
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    canvas.onpointermove = ({ offsetX, offsetY }) => {
      const [x, y] = [(offsetX / canvas.clientWidth) * width, (offsetY / canvas.clientHeight) * height].map(Math.floor);
      const [start, [left, top]] = [(y * width + x) * channels, transfer.image?.origin ?? [0, 0]];
      const shown = sides.map((values) => [...values.subarray(start, start + channels)].map((it) => showValue(it, type)).join(", "));
      readout.textContent = `(${left + x}, ${top + y}): ${shown.join("  |  ")}`;
    };
    const made = element("figure", {}, canvas, element("figcaption", { className: "quiet" }, caption));
    made.style.maxWidth = `${Math.min(40, Math.max(4, (20 * width) / height))}rem`;
    return made;
  };
  const cut = pixels > width * height ? `, of which the first ${height} rows are drawn` : "";
  const scale = `${width} × ${Math.ceil(pixels / width)}${cut}; black is ${showValue(low, type)}, white ${showValue(high, type)}`;
  const figures = sides.map((values, side) =>
    figure(sides.length > 1 ? `${"AB"[side]}: ${scale}` : scale, (pixel, colour) => level(values, pixel, colour)));
  if (sides.length > 1) {
    const differs = new Uint8Array(pixels);
    sides[0].forEach((value, at) => differ(value, sides[1][at]) && (differs[Math.floor(at / channels)] = 1));
    figures.push(figure("Red where they differ", (pixel, colour) =>
      differs[pixel] ? [255, 0, 0][colour] : level(sides[0], pixel, 1) / 3));
  }
  return element("div", { className: "pictures" }, figures);
}

function showNumbers(sides, { type, start }) {
  const cell = (at) => {
    const isOther = sides.length > 1 && differ(sides[0][at], sides[1][at]);
    const text = sides.slice(0, isOther ? 2 : 1).map((values) => showValue(values[at], type)).join(" | ");
    return element("td", { className: isOther ? "differs" : "" }, text);
  };
  const rows = [];
  for (let first = start; first < Math.min(start + ROWS * COLUMNS, sides[0].length); first += COLUMNS) {
    const cells = Array.from({ length: Math.min(COLUMNS, sides[0].length - first) }, (_, at) => cell(first + at));
    rows.push(element("tr", {}, element("td", { className: "quiet" }, `${first}`), cells));
  }
  return table(["index", ...Array.from({ length: COLUMNS }, (_, at) => `+${at}`)], rows, "numbers code");
}

function comparison([one, other], { type, width, channels }) {
  let [count, largest, first] = [0, 0, 0];
  one.forEach((value, at) => {
    if (differ(value, other[at])) {
      [first, largest] = [count++ ? first : at, Math.max(largest, Math.abs(Number(value - other[at])))];
    }
  });
  const pixel = Math.floor(first / channels);
  return count === 0 ? `No ${type} value differs.` : `${count} of ${one.length} ${type} values differ, by up to ` +
    `${showValue(largest, type)}. The first has the index ${first}, at (${pixel % width}, ${Math.floor(pixel / width)}).`;
}

function showTransfer(transfer, viewer) {
  const blobs = [transfer.blob, ...(transfer.differs ? [transfer.other.blob] : [])];
  if (blobs.includes(null)) {
    return viewer.replaceChildren(note("The page does not hold this data."));
  }
  const choice = (name, options, value) =>
    Object.assign(element("select", { name }, options.map((option) => element("option", {}, `${option}`))), { value });
  const number = (name, min, max, value) => element("input", { type: "number", name, min, max, value });
  const [width, channels] = guessShape(transfer);
  const inputs = [
    choice("show", ["picture", "numbers"], transfer.size > 256 || transfer.image ? "picture" : "numbers"),
    choice("type", Object.keys(TYPES), transfer.type), choice("channels", [1, 2, 3, 4], channels),
    number("width", 1, LONGEST_SIDE, width), number("start", 0, transfer.size, 0),
  ];
  const [labels, output] = [inputs.map((input) => element("label", {}, `${input.name} `, input)), element("div", {})];
  async function draw() {
    const [show, type] = inputs.map((input) => input.value);
    const [channels, width, start] = inputs.slice(2).map(({ value, min = 1, max = 4 }) =>
      Math.min(Math.max(Math.floor(Number(value)) || 0, Number(min)), Number(max)));
    const [sides, shape] = [await Promise.all(blobs.map((blob) => valuesOf(blob, type))), { type, channels, width, start }];
    const readout = element("p", { className: "readout code" });
    labels[4].hidden = show === "picture";
    const verdict = sides.length > 1 ? comparison(sides, shape) : transfer.other ? "Both captures have these bytes." : "";
    output.replaceChildren(element("p", {}, verdict),
      show === "picture" ? showPictures(transfer, sides, shape, readout) : showNumbers(sides, shape), readout);
  }
  inputs.forEach((input) => (input.onchange = draw));
  viewer.replaceChildren(element("div", {}, labels), output);
  draw();
}

function showData() {
  const { transfers, count, differing } = capture.data;
  const summary = capture.other ? `${differing} of ${counted(count, "transfer")} differ` : counted(count, "transfer");
  section("data").firstChild.append(" ", element("small", {}, summary));
  const viewer = element("div", {});
  const buttons = transfers.map((transfer) => {
    const { call, object, direction, size, argument, entry, differs } = transfer;
    const button = element("button", { className: differs ? "differs" : "" },
      `call ${call}: ${object} ${direction}, ${showBytes(size)}`, element("small", {}, argument ?? entry));
    button.onclick = () => {
      buttons.forEach((other) => other.setAttribute("aria-current", other === button));
      showTransfer(transfer, viewer);
    };
    return button;
  });
  const list = element("div", { className: "scroll" }, buttons);
  section("data").append(element("div", { className: "split" }, list, viewer));
  const wanted = [(it) => it.differs, (it) => it.direction === "received" && it.size > 256, () => true];
  const first = buttons[wanted.map((test) => transfers.findIndex(test)).find((at) => at >= 0)];
  first?.click();
  list.scrollTop = first ? first.offsetTop - list.offsetTop - first.offsetHeight : 0;
}

showData();
