// The panel beside the view: one stack, or else what stands out in the run.

/**
 * A titled part, left out if it counts nothing.
 * @param {string} title
 * @param {number} count
 * @param {Child[]} children
 */
function section(title, count, children) {
  return count > 0 && el("section", "", el("h3", "", title, el("span", "", String(count))), children);
}

/**
 * A section that is drawn when it is opened.
 * @param {string} title
 * @param {number} count
 * @param {boolean} open
 * @param {() => Child[]} draw
 */
function fold(title, count, open, draw) {
  if (count === 0) return false;
  const details = el("details", "fold", el("summary", "", title));
  const fill = () => details.children.length === 1 && details.append(el("div", "", draw()));
  details.ontoggle = fill;
  details.open = open;
  if (open) fill();
  return details;
}

/** @param {Change} change */
const changeLine = (change) => el("div", "line", badge(change.action), el("code", "", change.address));

/** @param {string[]} paths */
const linkList = (paths) => el("div", "links", inParts(paths, stackLink, 12));

/** @param {Remark} remark */
function remarkCard(remark) {
  const text = remark.label === "Warning" ? el("p", "", remark.text) : el("pre", "", remark.text);
  return toned(remark.label.toLowerCase(), el("article", "card remark", el("b", "", remark.label), linkList(remark.stacks), text));
}

/** @param {LossList} list */
function lossSection(list) {
  const draw = (/** @type {[string, Change[]]} */ [path, losses]) => el("div", "losses", stackLink(path), inParts(losses, changeLine, 20));
  return section(list.title, list.losses.length, inParts([...groupBy(list.losses, (loss) => loss.stack)], draw, 30));
}

/** @param {Stack[]} shown */
function environmentTable(shown) {
  const groups = [...groupBy(shown, (stack) => stack.environment)];
  return section("Environments", groups.length, inParts(groups, ([name, stacks]) => {
    const parts = [...groupBy(stacks, statusOf)].sort(([a], [b]) => statusOrder.indexOf(a) - statusOrder.indexOf(b)).map(([status, group]) => {
      const part = toned(status, el("span", ""));
      part.style.flexGrow = String(group.length);
      part.title = `${group.length} ${status}`;
      return part;
    });
    return el("div", "share", el("span", "", name), el("span", "parts", parts), el("span", "quiet", plural(stacks.length, "stack")));
  }, 6));
}

const statusMeanings = new Map([
  ["failed", "It ended with an error."],
  ["stopped", "A guard or a policy stopped it, and a person must decide."],
  ["drifted", "It differs from its code or its state."],
  ["blocked", "It did not run, since a stack before it failed or was stopped."],
  ["cancelled", "The run ended first."],
  ["deferred", "It cannot be planned until its upstreams are applied."],
  ["planned", "It has changes, and all its inputs are known."],
  ["previewed", "It has changes, and some inputs are known only after its upstreams are applied."],
  ["succeeded", "It was applied."],
  ["unchanged", "It has nothing to do. In a crowded graph it is a dot."],
  ["skipped", "It is excluded."],
]);

function legend() {
  const present = new Set(run.stacks.map(statusOf));
  const signs = [...actionSigns].filter(([action]) => run.stacks.some((stack) => stack.changes?.some((change) => change.action === action)));
  const row = (/** @type {HTMLElement} */ sample, /** @type {string} */ meaning) => el("div", "line", sample, el("span", "quiet", meaning));
  return el("details", "fold legend", el("summary", "", "Legend and keys"),
    [...statusMeanings].filter(([status]) => present.has(status)).map(([status, meaning]) => row(badge(status), meaning)),
    row(el("span", "arrow", "⟶"), "From an upstream to a stack that depends on it."),
    run.stacks.some((stack) => stack.causes) && row(toned("planned", el("span", "arrow", "⟶")), "In colour: that upstream is the cause of the result."),
    signs.length > 0 && el("p", "quiet", signs.map(([action, sign]) => `${sign} ${action}`).join(" · ")),
    el("p", "quiet hint", "Choose a stack for its details. Arrow keys move, Enter opens, Escape goes back, and / searches."));
}

/** @param {Stack[]} shown */
function overview(shown) {
  const paths = new Set(shown.map((stack) => stack.path));
  const own = (run.remarks ?? []).flatMap((remark) => {
    const stacks = remark.stacks.filter((path) => paths.has(path));
    return stacks.length || !remark.stacks.length ? { ...remark, stacks } : [];
  });
  const labelled = (/** @type {string[]} */ ...labels) => own.filter((remark) => labels.includes(remark.label));
  const [failures, warnings, steps] = [labelled("Error", "Stopped"), labelled("Warning"), labelled("Order of deletions")];
  const passes = (/** @type {Change & {stack: string}} */ loss) => stacksAt([loss.stack]).some((stack) => paths.has(stack.path) && itemPasses(stack, loss));
  return el("div", "",
    section("Failures and stops", failures.length, inParts(failures, remarkCard, 5)),
    environmentTable(shown),
    legend(),
    section("Warnings", warnings.length, inParts(warnings, remarkCard, 3)),
    (run.losses ?? []).map((list) => lossSection({ ...list, losses: list.losses.filter(passes) })),
    section("Order of deletions", steps.length, inParts(steps, remarkCard, 3)));
}

const markTones = new Map([["+", "create"], ["-", "delete"], ["~", "update"], ["!", "replace"], ["#", "title"]]);

/** @param {Stack} stack */
function diffOf(stack) {
  const lines = (stack.diff ?? "").split("\n").map((text, i) => ({ text, tone: markTones.get(stack.marks?.[i] ?? "") }));
  const draw = (/** @type {{text: string, tone?: string}} */ { text, tone }) => (tone ? toned(tone, el("div", "", text)) : el("div", "", text || " "));
  return el("pre", "diff", inParts(lines, draw, 1000));
}

/**
 * The stack's reason, and the stacks that it is owed to, back to where it begins.
 * @param {Stack} stack
 */
function causeOf(stack) {
  const [, ...causes] = reach(stack, (s) => stacksAt(s.causes));
  const reason = stack.error ? "" : stack.reason;
  if (!reason && !causes.length) return undefined;
  const draw = (/** @type {Stack} */ cause) => el("div", "line", stackLink(cause.path), el("span", "quiet", cause.error ? cause.reason : cause.outcome));
  return el("section", "", el("h3", "", "Why"), el("p", "", reason), inParts(causes, draw, 8));
}

const causedBy = groupBy(run.stacks.flatMap((stack) => stacksAt(stack.causes).map((cause) => ({ stack, cause }))), (link) => link.cause);

/** @param {Stack} stack */
function blockedBy(stack) {
  const [, ...blocked] = reach(stack, (cause) => (causedBy.get(cause) ?? []).map((link) => link.stack).filter((next) => next.status === "blocked"));
  return section("Blocked by this", blocked.length, inParts(blocked, (next) => el("div", "line", badge(next.status), stackLink(next.path)), 8));
}

/** @param {Stack} stack */
function stackDetails(stack) {
  const close = el("button", "close", "×");
  close.setAttribute("aria-label", "Back to the overview");
  close.onclick = () => openStack(undefined);
  const narrow = el("button", "more narrow", "Show only its chain");
  narrow.onclick = () => showChain(stack);
  const facts = [stack.environment, stack.owner, stack.cost && `cost per month: ${stack.cost}`, stack.span && duration(stack.span[1] - stack.span[0])].filter(Boolean).join(" · ");
  const changes = isDrift ? [] : [...itemsOf(stack)].sort((a, b) => actionOrder.indexOf(a.action) - actionOrder.indexOf(b.action));
  const [upstreams, below] = [stack.upstreams ?? [], downstreamsOf(stack).map((s) => s.path)];
  const cards = (/** @type {Finding[] | undefined} */ list) => inParts(list ?? [], (finding) => findingCard(finding), 50);
  return el("div", "",
    el("div", "title", el("h2", "", stack.path), close),
    el("p", "quiet facts", stack.status && badge(statusOf(stack)), facts, narrow),
    blockedBy(stack),
    stack.error && remarkCard({ label: stack.status === "stopped" ? "Stopped" : "Error", text: stack.error.replace(/^Error: /, ""), stacks: [] }),
    (stack.warnings ?? []).map((text) => remarkCard({ label: "Warning", text, stacks: [] })),
    causeOf(stack),
    section("Changes", changes.length, inParts(changes, changeLine, 50)),
    section("Drift", stack.drift?.length ?? 0, cards(stack.drift)),
    fold("Accepted by the baseline", stack.accepted?.length ?? 0, false, () => cards(stack.accepted)),
    fold("Diff", stack.diff?.length ?? 0, stack.status !== "unchanged", () => [diffOf(stack)]),
    fold("Log", stack.log?.length ?? 0, !stack.diff, () => [el("pre", "log", stack.log)]),
    section("Upstreams", upstreams.length, [linkList(upstreams)]),
    section("Downstreams", below.length, [linkList(below)]));
}
