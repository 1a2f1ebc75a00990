// The graph: a column for each layer, upstreams to the left.

/** Past this many stacks the boxes are small, in a lane for each environment, and only the arrows of one stack are drawn. */
const roomyLimit = 48;

/**
 * A slot is a stack's box, or a gap through which a stack's arrows pass a column.
 * @typedef {{stack: Stack, gap: boolean, layer: number, height: number, element: HTMLElement}} Slot
 */

/**
 * The graph that is on the page. A stack's slots are its box, and then its gaps.
 * @type {{dense: boolean, slots: Map<Stack, Slot[]>}}
 */
const drawing = { dense: false, slots: new Map() };

/** Each stack's longest way from a stack with no upstream. Merged summaries may have a cycle. */
const depths = (() => {
  /** @type {Map<Stack, number>} */
  const known = new Map();
  /** @type {(stack: Stack) => number} */
  const depth = (stack) => {
    if (!known.has(stack)) {
      known.set(stack, -1);
      known.set(stack, Math.max(-1, ...upstreamsOf(stack).map(depth)) + 1);
    }
    return known.get(stack) ?? 0;
  };
  run.stacks.forEach(depth);
  return known;
})();

/** @param {Stack[]} stacks */
function graphView(stacks) {
  const layers = [...groupBy(stacks, (stack) => depths.get(stack) ?? 0)].sort(([a], [b]) => a - b).map(([, layer]) => layer);
  drawing.dense = stacks.length > roomyLimit;
  drawing.slots = new Map();
  const folders = new Map([...groupBy(stacks, (stack) => stack.environment)].map(([name, own]) => [name, commonFolder(own)]));
  // In a crowded layer stacks at rest shrink to dots, unless they are what the viewer has asked for.
  const dots = drawing.dense && !chosen.search && stacks.some((stack) => !atRest(stack));
  layers.forEach((layer, i) => {
    for (const stack of layer) {
      const element = dots && layer.length > 12 && atRest(stack) ? stackButton(stack, "box dot") : box(stack, drawing.dense ? folders.get(stack.environment) : "");
      element.title = [stack.path, stack.outcome].filter(Boolean).join(", ");
      element.setAttribute("aria-label", element.title);
      drawing.slots.set(stack, [{ stack, gap: false, layer: i, height: 0, element }]);
    }
  });
  const arrows = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  arrows.id = "arrows";
  arrows.setAttribute("aria-hidden", "true");
  if (!drawing.dense) return el("div", layers.some((layer) => layer.length > 7) ? "graph small" : "graph", arrows, roomyColumns());
  const graph = el("div", "graph small dense", arrows, environments.flatMap((name) => lane(name, folders.get(name), layers)));
  graph.style.gridTemplateColumns = `repeat(${layers.length}, auto)`;
  return graph;
}

/** @param {Stack} stack */
const atRest = (stack) => ["unchanged", "skipped"].includes(statusOf(stack)) && !stack.drift?.length;

/** @param {Stack[]} stacks */
function commonFolder(stacks) {
  const parts = stacks[0].path.split("/").slice(0, -1).map((part) => `${part}/`);
  while (!stacks.every((stack) => stack.path.startsWith(parts.join("")))) parts.pop();
  return parts.join("");
}

/**
 * @param {Stack} stack
 * @param {string} [known] the start of its path, which the lane's title has
 */
function box(stack, known = "") {
  const cut = stack.path.lastIndexOf("/") + 1;
  const name = el("span", "name", el("span", "folder", cut > known.length && el("bdi", "", stack.path.slice(known.length, cut))),
    el("b", "", el("bdi", "", stack.path.slice(cut))));
  return stackButton(stack, "box", name, el("span", "state", statusOf(stack) || stack.environment), tally(stack));
}

/** @param {Stack} stack */
const slotsOf = (stack) => drawing.slots.get(stack) ?? [];

/**
 * @param {string} environment
 * @param {string | undefined} folder undefined if none of its stacks is shown
 * @param {Stack[][]} layers
 * @returns {HTMLElement[]}
 */
function lane(environment, folder, layers) {
  if (folder === undefined) return [];
  /** @type {(a: Stack, b: Stack) => number} */
  const byNeed = (a, b) => statusOrder.indexOf(statusOf(a)) - statusOrder.indexOf(statusOf(b)) || byName(a, b);
  const cells = layers.map((layer) => layer.filter((stack) => stack.environment === environment).sort(byNeed));
  const resting = cells.flat().filter(atRest).length;
  const about = `${plural(cells.flat().length, "stack")}${folder && ` in ${folder}`}${resting ? `, ${resting} with nothing to do` : ""}`;
  const columns = cells.map((cell) => el("div", "cell", cell.map((stack) => slotsOf(stack)[0].element)));
  columns.forEach((column, i) => (column.style.gridColumn = String(i + 1)));
  return [el("div", "lane", el("h3", "", environment, el("span", "", about)), columns)];
}

const collator = new Intl.Collator("en", { numeric: true });

/** @type {(a: Stack, b: Stack) => number} */
const byName = (a, b) => collator.compare(a.path, b.path);

/** Puts each slot level with the slots that lead to it, so that few arrows cross. */
function roomyColumns() {
  for (const [stack, slots] of drawing.slots) {
    const furthest = Math.max(...downstreamsOf(stack).map((next) => slotsOf(next)[0]?.layer ?? 0));
    for (let layer = slots[0].layer + 1; layer < furthest; layer++) slots.push({ stack, gap: true, layer, height: 0, element: el("div", "gap") });
  }
  const columns = [...groupBy([...drawing.slots.values()].flat(), (slot) => slot.layer)].sort(([a], [b]) => a - b);
  return columns.map(([layer, slots]) => {
    for (const slot of slots) {
      const before = (slot.gap ? [slot.stack] : upstreamsOf(slot.stack)).flatMap(slotsOf).filter((other) => other.layer === layer - 1);
      slot.height = before.reduce((sum, other) => sum + other.height, 0) / Math.max(before.length, 1);
    }
    slots.sort((a, b) => a.height - b.height || byName(a.stack, b.stack));
    slots.forEach((slot, i) => (slot.height = i - (slots.length - 1) / 2));
    return el("div", "column", slots.map((slot) => slot.element));
  });
}

/**
 * @param {Stack} from
 * @param {Stack} to
 */
function arrowPath(from, to) {
  const [start, ...gaps] = slotsOf(from);
  const end = slotsOf(to)[0];
  const middle = (/** @type {Slot} */ slot) => slot.element.offsetTop + slot.element.offsetHeight / 2;
  let x = start.element.offsetLeft + start.element.offsetWidth;
  let y = middle(start);
  let path = `M${x} ${y}`;
  for (const slot of [...gaps.filter((gap) => gap.layer < end.layer), end]) {
    const left = slot.element.offsetLeft - (slot.gap ? 0 : 1);
    const bend = (x + left) / 2;
    path += `C${bend} ${y} ${bend} ${middle(slot)} ${left - 6} ${middle(slot)}`;
    [x, y] = [slot.gap ? left + slot.element.offsetWidth : left, middle(slot)];
    path += `H${x}`;
  }
  return `${path}m-5 -4l5 4l-5 4`;
}

/**
 * Draws the arrows, and fades what has nothing to do with the stack in focus.
 * @param {Stack | undefined} focus
 */
function drawArrows(focus) {
  const arrows = document.getElementById("arrows");
  if (!arrows) return;
  if (focus && !drawing.slots.has(focus)) focus = undefined;
  const [above, below] = [upstreamsOf, downstreamsOf].map((links) => (focus ? reach(focus, links) : new Set()));
  const paths = [];
  for (const to of drawing.slots.keys()) {
    for (const from of upstreamsOf(to).filter((stack) => drawing.slots.has(stack))) {
      if (drawing.dense && !above.has(to) && from !== focus) continue;
      const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
      path.setAttribute("d", arrowPath(from, to));
      path.classList.toggle("faded", Boolean(focus) && !above.has(to) && !below.has(from));
      if (to.causes?.includes(from.path)) path.dataset.tone = statusOf(from);
      paths.push(path);
    }
  }
  arrows.replaceChildren(...paths);
  for (const [stack, [slot]] of drawing.slots) slot.element.classList.toggle("faded", Boolean(focus) && !above.has(stack) && !below.has(stack));
}

/**
 * The box that Left or Right leads to: a linked one if there is one, in the nearest column.
 * @param {Stack} stack
 * @param {number} step
 */
function boxBeside(stack, step) {
  const [own] = slotsOf(stack);
  if (!own) return undefined;
  const linked = step < 0 ? upstreamsOf(stack) : downstreamsOf(stack);
  const beside = (/** @type {Stack[]} */ stacks) => stacks.flatMap((s) => slotsOf(s)[0] ?? []).filter((slot) => (slot.layer - own.layer) * step > 0);
  const away = (/** @type {Slot} */ slot) => Math.abs(slot.layer - own.layer) * 1e6 + Math.abs(slot.element.offsetTop - own.element.offsetTop);
  const candidates = beside(linked).length ? beside(linked) : beside([...drawing.slots.keys()]);
  return candidates.sort((a, b) => away(a) - away(b))[0]?.element;
}
