// The page's data, as page.go writes it, and what the viewer has chosen.

/**
 * @typedef {{address: string, action: string}} Change
 * @typedef {{title: string, text: string}} Remedy
 * @typedef {{path: string, before: string, after: string}} Attribute
 * @typedef {{address: string, class: string, detail?: string, attributes?: Attribute[], remedies?: Remedy[]}} Finding
 * @typedef {{id: string, inventory: string, remedies?: Remedy[]}} Unmanaged
 * @typedef {{label: string, text: string, stacks: string[]}} Remark
 * @typedef {{title: string, losses: (Change & {stack: string})[]}} LossList
 *
 * @typedef {object} Stack
 * @property {string} path
 * @property {string} environment
 * @property {string} status "" in a graph with no run
 * @property {string} [owner]
 * @property {string[]} [upstreams]
 * @property {string} [outcome]
 * @property {string} [cost] the change per month
 * @property {string} [reason]
 * @property {string[]} [causes]
 * @property {string} [error]
 * @property {string[]} [warnings]
 * @property {Change[]} [changes]
 * @property {string} [diff]
 * @property {string} [marks] a character for each line of the diff
 * @property {string} [log]
 * @property {[number, number]} [span] from and to, in milliseconds
 * @property {Finding[]} [drift]
 * @property {Finding[]} [accepted]
 *
 * @typedef {object} Run
 * @property {string} command
 * @property {string} detail
 * @property {string} [cost]
 * @property {string} like
 * @property {string} [started]
 * @property {number} took
 * @property {Stack[]} stacks
 * @property {LossList[]} [losses]
 * @property {Remark[]} [remarks]
 * @property {string[]} [critical]
 * @property {Record<string, string>} [meanings]
 * @property {Unmanaged[]} [unmanaged]
 * @property {Unmanaged[]} [accepted_unmanaged]
 * @property {string[]} [outdated]
 *
 * @typedef {Node | string | false | undefined} Child
 */

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Run} */
const run = JSON.parse(byId("data").textContent ?? "");
const isDrift = run.command === "drift";
const byPath = new Map(run.stacks.map((stack) => [stack.path, stack]));
const environments = [...new Set(run.stacks.map((stack) => stack.environment))];

/** Those that most need a look come first. */
const statusOrder = ["failed", "stopped", "drifted", "blocked", "cancelled", "deferred", "planned", "previewed", "succeeded", "unchanged", "skipped"];
const actionSigns = new Map([
  ["delete", "−"], ["replace", "±"], ["update", "~"], ["create", "+"],
  ["import", "←"], ["move", "→"], ["forget", "×"], ["invoke", "!"], ["read", "?"],
]);
const actionOrder = [...actionSigns.keys()];

/** chain is the path of a stack, to show only that with all its upstreams and downstreams. */
const noFilters = { search: "", environment: "", action: "", status: "", chain: "" };

/**
 * stack is the one that is open.
 * @type {typeof noFilters & {view: string, stack?: Stack}}
 */
const chosen = { view: "", ...noFilters };

const filterNames = /** @type {(keyof typeof noFilters)[]} */ (Object.keys(noFilters));

/** @param {Stack} stack */
const statusOf = (stack) => (stack.drift?.some((f) => f.class !== "ignored") && !stack.error ? "drifted" : stack.status);

/** @param {string[] | undefined} paths */
const stacksAt = (paths) => (paths ?? []).flatMap((path) => byPath.get(path) ?? []);

/** @param {Stack} stack */
const upstreamsOf = (stack) => stacksAt(stack.upstreams);

const downstreams = groupBy(
  run.stacks.flatMap((stack) => upstreamsOf(stack).map((upstream) => ({ stack, upstream }))),
  (link) => link.upstream,
);

/** @param {Stack} stack */
const downstreamsOf = (stack) => (downstreams.get(stack) ?? []).map((link) => link.stack);

/**
 * All that the links lead to from a stack, the nearest first.
 * @param {Stack} start
 * @param {(stack: Stack) => Stack[]} links
 */
function reach(start, links) {
  const found = new Set([start]);
  for (const stack of found) links(stack).forEach((next) => found.add(next));
  return found;
}

/**
 * A stack's changes, or in a drift result its findings with their class for an action.
 * @param {Stack} stack
 * @returns {Change[]}
 */
function itemsOf(stack) {
  return isDrift ? (stack.drift ?? []).map((f) => ({ address: f.address, action: f.class })) : (stack.changes ?? []);
}

/** @param {string} text */
const isSought = (text) => text.toLowerCase().includes(chosen.search.trim().toLowerCase());

/** @param {Stack} stack */
const isNamed = (stack) => isSought(stack.path) || isSought(stack.owner ?? "");

/**
 * @param {Stack} stack
 * @param {Change} item
 */
function itemPasses(stack, item) {
  return (!chosen.action || item.action === chosen.action) && (isNamed(stack) || isSought(item.address));
}

/** @param {Stack} stack */
function stackPasses(stack) {
  if (chosen.environment && stack.environment !== chosen.environment) return false;
  if (chosen.status && statusOf(stack) !== chosen.status) return false;
  return (!chosen.action && isNamed(stack)) || itemsOf(stack).some((item) => itemPasses(stack, item));
}

/** The stacks that the filters let through. */
function shownStacks() {
  const middle = byPath.get(chosen.chain);
  const chain = middle && new Set([...reach(middle, upstreamsOf), ...reach(middle, downstreamsOf)]);
  return run.stacks.filter((stack) => (!chain || chain.has(stack)) && stackPasses(stack));
}

/**
 * @template T, K
 * @param {Iterable<T>} items
 * @param {(item: T) => K} key
 */
function groupBy(items, key) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const group = groups.get(key(item));
    if (group) group.push(item);
    else groups.set(key(item), [item]);
  }
  return groups;
}

/**
 * The one way in which anything gets onto the page. A string becomes a text node, never markup.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string} classes
 * @param {...(Child | Child[])} children
 */
function el(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * Colours an element by a status, an action or a class of drift.
 * @template {HTMLElement} T
 * @param {string} tone
 * @param {T} element
 */
function toned(tone, element) {
  element.dataset.tone = tone;
  return element;
}

/** @param {string} word */
const badge = (word) => toned(word, el("span", "badge", word));

/**
 * A button that opens a stack.
 * @param {Stack} stack
 * @param {string} classes
 * @param {...(Child | Child[])} children
 */
function stackButton(stack, classes, ...children) {
  const button = toned(statusOf(stack), el("button", classes, ...children));
  button.dataset.stack = stack.path;
  return button;
}

/** @param {string} path */
function stackLink(path) {
  const stack = byPath.get(path);
  return stack ? stackButton(stack, "link", path) : el("span", "link", path);
}

/** @param {Stack} stack */
function tally(stack) {
  const groups = groupBy(itemsOf(stack), (item) => item.action);
  const kinds = [...groups].sort(([a], [b]) => actionOrder.indexOf(b) - actionOrder.indexOf(a));
  return el("span", "tally", kinds.map(([kind, items]) => toned(kind, el("span", "", `${actionSigns.get(kind) ?? "●"}${items.length}`))));
}

/** @param {number} milliseconds */
function duration(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  return seconds < 60 ? `${(milliseconds / 1000).toFixed(1)}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/**
 * @param {number} n
 * @param {string} noun
 */
const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/**
 * Draws a long list a part at a time.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw
 * @param {number} part
 * @returns {HTMLElement[]}
 */
function inParts(items, draw, part) {
  const drawn = items.slice(0, part).map(draw);
  if (items.length <= part) return drawn;
  const more = el("button", "more", `Show more (${items.length - part} left)`);
  more.onclick = () => {
    const rest = inParts(items.slice(part), draw, Math.min(part * 4, 2000));
    more.replaceWith(...rest);
    rest[0].tabIndex = 0;
    rest[0].focus();
  };
  return [...drawn, more];
}
