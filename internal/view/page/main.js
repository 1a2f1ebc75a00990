// The header, the filters, and the keys.

const view = byId("view");
const panel = byId("panel");
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {Map<string, (stacks: Stack[]) => HTMLElement>} */
const views = new Map();
if (isDrift) views.set("Drift", driftView);
views.set("Graph", graphView);
if (run.command && !isDrift) views.set("Changes", changesView);
if (run.stacks.some((stack) => stack.span)) views.set("Timeline", timelineView);

/** @returns {HTMLElement[]} */
const stackButtons = () => [...view.querySelectorAll("button")].filter((button) => button.dataset.stack !== undefined);

/** @param {EventTarget | null} target */
function stackAt(target) {
  const path = target instanceof Element ? target.closest("[data-stack]")?.getAttribute("data-stack") : undefined;
  return typeof path === "string" ? byPath.get(path) : undefined;
}

const firstView = () => [...views.keys()][0];

/** The overview keeps its element and its scroll while a stack is open. opener is what had the focus then. */
const behind = { overview: /** @type {HTMLElement} */ (el("div", "")), top: 0, opener: /** @type {Element | null} */ (null) };

function drawView() {
  const stacks = shownStacks();
  const draw = views.get(chosen.view) ?? graphView;
  view.replaceChildren(stacks.length || draw === driftView ? draw(stacks) : el("p", "empty", "No stack matches."));
  view.scrollTo(0, 0);
  Object.assign(behind, { overview: overview(stacks), top: 0 });
  if (!chosen.stack) panel.replaceChildren(behind.overview);
  drawControls(stacks.length);
  markChosen();
}

/** @param {number} shown */
function drawControls(shown) {
  byId("count").textContent = shown < run.stacks.length ? `${shown} of ${plural(run.stacks.length, "stack")}` : "";
  byId("clear").hidden = !filterNames.some((name) => chosen[name]);
  for (const name of /** @type {const} */ (["search", "environment", "action"])) /** @type {HTMLInputElement} */ (byId(name)).value = chosen[name];
  for (const button of document.querySelectorAll("#tabs button, #statuses button")) {
    button.setAttribute("aria-pressed", String([chosen.view, chosen.status].includes(button.getAttribute("value") ?? "")));
  }
}

/** @param {Partial<typeof chosen>} choices */
function choose(choices) {
  Object.assign(chosen, choices);
  drawView();
  saveAddress(false);
}

/** A view is one stop for the Tab key, however many stacks it has. Arrow keys move within it. */
function markChosen() {
  const buttons = stackButtons();
  const own = buttons.filter((button) => stackAt(button) === chosen.stack);
  const stop = own.find((button) => button === document.activeElement) ?? own[0] ?? buttons[0];
  for (const button of buttons) {
    button.tabIndex = button === stop ? 0 : -1;
    button.setAttribute("aria-current", String(own.includes(button)));
  }
  drawArrows(chosen.stack);
  return stop;
}

/** @param {Stack | undefined} stack or none, for the overview */
function showStack(stack) {
  if (!chosen.stack) behind.top = panel.scrollTop;
  if (!chosen.stack || view.contains(document.activeElement)) behind.opener = document.activeElement;
  chosen.stack = stack;
  document.body.classList.toggle("open", Boolean(stack));
  panel.replaceChildren(stack ? stackDetails(stack) : behind.overview);
  panel.scrollTo(0, stack ? 0 : behind.top);
  const button = markChosen();
  if (stack && stackAt(button) === stack && !coversView()) button.scrollIntoView({ block: "nearest", inline: "nearest" });
  const opener = behind.opener instanceof HTMLButtonElement && behind.opener.isConnected ? behind.opener : button;
  (stack ? panel : opener)?.focus({ preventScroll: true });
}

/** On a small screen an open stack takes all of it. */
const coversView = () => getComputedStyle(panel).position === "fixed";

/** @param {Stack | undefined} stack */
function openStack(stack) {
  showStack(stack);
  saveAddress(true);
}

/** @param {Stack} stack */
function showChain(stack) {
  choose({ ...noFilters, chain: stack.path, view: "Graph" });
  if (coversView()) openStack(undefined);
  markChosen()?.focus();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.target === search) {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    stackButtons()[0]?.focus();
  } else if (event.key === "/") {
    search.select();
  } else if (event.key === "Escape" && chosen.stack) {
    openStack(undefined);
  } else if (!moveFocus(event)) {
    return;
  }
  event.preventDefault();
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const buttons = stackButtons();
  const at = buttons.findIndex((button) => button === event.target);
  const stack = stackAt(event.target);
  if (event.target === document.body && event.key.startsWith("Arrow") && buttons.length) {
    markChosen().focus();
    return true;
  }
  if (at < 0 || !stack) return false;
  const beside = (/** @type {number} */ step) => (chosen.view === "Graph" ? boxBeside(stack, step) : undefined);
  const next = new Map([
    ["ArrowUp", buttons[at - 1]], ["ArrowDown", buttons[at + 1]], ["ArrowLeft", beside(-1)], ["ArrowRight", beside(1)],
    ["Home", buttons[0]], ["End", buttons.at(-1)],
  ]).get(event.key);
  if (!next) return false;
  buttons.forEach((button) => (button.tabIndex = button === next ? 0 : -1));
  next.focus();
  drawArrows(stackAt(next));
  return true;
}

/**
 * @param {"environment" | "action"} filter
 * @param {string} all
 * @param {string[]} options
 */
function setUpFilter(filter, all, options) {
  const select = /** @type {HTMLSelectElement} */ (byId(filter));
  select.append(new Option(all, ""), ...options.filter(Boolean).map((option) => new Option(option, option)));
  select.hidden = options.length === 0;
  select.onchange = () => choose({ [filter]: select.value });
}

/**
 * @param {"view" | "status"} choice
 * @param {string} value
 * @param {...Child} label
 */
function choiceButton(choice, value, ...label) {
  const button = el("button", "", ...label);
  button.value = value;
  button.onclick = () => choose({ [choice]: choice === "status" && chosen.status === value ? "" : value });
  return button;
}

function setUpHeader() {
  const when = run.started && new Date(run.started).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  byId("about").append(el("b", "", "terrace"), [run.command || "graph", when, run.took > 0 && duration(run.took)].filter(Boolean).join(" · "));
  byId("detail").textContent = run.detail;
  byId("cost").textContent = run.cost ?? "";
  document.body.dataset.like = run.like;
  const groups = groupBy(run.stacks, statusOf);
  for (const status of statusOrder.filter((name) => groups.has(name))) {
    byId("statuses").append(toned(status, choiceButton("status", status, el("b", "", String(groups.get(status)?.length)), ` ${status}`)));
  }
  byId("tabs").append(...[...views.keys()].map((name) => choiceButton("view", name, name)));
  setUpFilter("environment", "All environments", environments);
  const actions = new Set(run.stacks.flatMap(itemsOf).map((item) => item.action));
  setUpFilter("action", isDrift ? "All classes" : "All actions", [...actions].sort((a, b) => actionOrder.indexOf(a) - actionOrder.indexOf(b)));
}

byId("clear").onclick = () => choose(noFilters);
search.oninput = () => choose({ search: search.value });
document.addEventListener("click", (event) => {
  const stack = stackAt(event.target);
  if (stack) openStack(stack);
});
document.addEventListener("keydown", onKey);
window.addEventListener("hashchange", loadAddress);
new ResizeObserver(() => drawArrows(chosen.stack)).observe(view);

setUpHeader();
loadAddress();
