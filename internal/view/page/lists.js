// The views that are lists: changes, the timeline and drift.

/** @param {Stack[]} stacks */
function changesView(stacks) {
  const rows = stacks.flatMap((stack) => itemsOf(stack).filter((item) => itemPasses(stack, item)).map((item) => ({ stack, item })));
  if (!rows.length) return el("p", "empty", "No resource changes.");
  rows.sort((a, b) => actionOrder.indexOf(a.item.action) - actionOrder.indexOf(b.item.action));
  const draw = (/** @type {{stack: Stack, item: Change}} */ { stack, item }) =>
    stackButton(stack, "row change", badge(item.action), el("code", "", item.address), el("span", "where", stack.path));
  return el("div", "list", inParts(rows, draw, 500));
}

/** @param {Stack[]} stacks */
function timelineView(stacks) {
  const spanOf = (/** @type {Stack} */ stack) => stack.span ?? [0, 0];
  const timed = stacks.filter((stack) => stack.span).sort((a, b) => spanOf(a)[0] - spanOf(b)[0]);
  if (!timed.length) return el("p", "empty", "None of these stacks ran.");
  // The times of an apply are those after its review, so the axis begins with the first stack.
  const spans = run.stacks.flatMap((stack) => (stack.span ? [stack.span] : []));
  const first = Math.min(...spans.map(([from]) => from));
  const length = Math.max(1, ...spans.map(([, to]) => to - first));
  const critical = stacksAt(run.critical);
  const draw = (/** @type {Stack} */ stack) => {
    const [from, to] = spanOf(stack);
    const bar = el("span", "bar");
    bar.style.left = `${(100 * (from - first)) / length}%`;
    bar.style.width = `${(100 * (to - from)) / length}%`;
    const classes = critical.includes(stack) ? "row span critical" : "row span";
    return stackButton(stack, classes, el("span", "where", stack.path), el("span", "track", bar), el("span", "took", duration(to - from)));
  };
  const ticks = [0, 1, 2, 3, 4].map((quarter) => el("span", "", duration((length * quarter) / 4)));
  const shown = critical.filter((stack) => timed.includes(stack));
  return el("div", "list",
    el("div", "row span axis", el("span", ""), el("span", "ticks", ticks), el("span", "")),
    shown.length > 0 && [el("h3", "", "Critical path", el("span", "", "the chain that the run waited for")), ...shown.map(draw)],
    el("h3", "", "By start", el("span", "", plural(timed.length, "stack"))), timed.map(draw));
}

/** @param {Remedy[] | undefined} remedies */
function remediesOf(remedies) {
  if (!remedies?.length) return undefined;
  return el("details", "", el("summary", "", "What to do"), remedies.flatMap((remedy) => [el("p", "", remedy.title), el("pre", "remedy", remedy.text)]));
}

/**
 * @param {Finding} finding
 * @param {Stack} [stack] named if it is given
 */
function findingCard(finding, stack) {
  const values = (finding.attributes ?? []).flatMap((a) => [
    a.before !== "null" && toned("delete", el("div", "", `- ${a.path} = ${a.before}`)),
    a.after !== "null" && toned("create", el("div", "", `+ ${a.path} = ${a.after}`)),
  ]);
  const meaning = Object.entries(run.meanings ?? {}).find(([name]) => name === finding.class)?.[1];
  return el("article", "card",
    el("div", "head", badge(finding.class), el("code", "", finding.address), stack && stackLink(stack.path)),
    el("p", "quiet", [finding.detail, meaning].filter(Boolean).join("; ")),
    values.length > 0 && el("pre", "diff", values), remediesOf(finding.remedies));
}

/** @param {Unmanaged} item */
function unmanagedCard(item) {
  return el("article", "card", el("div", "head", badge("unmanaged"), el("code", "", item.id), el("span", "quiet", item.inventory)), remediesOf(item.remedies));
}

/** @param {Stack[]} stacks */
function driftView(stacks) {
  /** @type {(among: Stack[], kind: "drift" | "accepted") => {stack: Stack, finding: Finding}[]} */
  const findings = (among, kind) => among.flatMap((stack) =>
    (stack[kind] ?? []).filter((f) => itemPasses(stack, { address: f.address, action: f.class })).map((finding) => ({ stack, finding })));
  const cards = (/** @type {{stack: Stack, finding: Finding}[]} */ list) => inParts(list, ({ stack, finding }) => findingCard(finding, stack), 100);
  const loose = (/** @type {Unmanaged[] | undefined} */ list) =>
    chosen.environment || chosen.action || chosen.status || chosen.chain ? [] : (list ?? []).filter((item) => isSought(item.id));
  const owners = [...groupBy(findings(stacks, "drift"), ({ stack }) => stack.owner ?? "")].sort(([a], [b]) => Number(!a) - Number(!b) || a.localeCompare(b));
  const [unmanaged, accepted, acceptedLoose] = [loose(run.unmanaged), findings(stacks, "accepted"), loose(run.accepted_unmanaged)];
  const unchecked = stacks.filter((stack) => ["failed", "stopped", "blocked", "cancelled"].includes(stack.status));
  const why = (/** @type {Stack} */ stack) =>
    el("article", "card", el("div", "head", badge(stack.status), stackLink(stack.path)), el("p", "quiet", `It could not be checked: ${stack.reason ?? stack.status}`));
  return el("div", "list",
    owners.length + unmanaged.length + unchecked.length === 0 && el("p", "empty", stacks.length ? "No findings." : "No stack matches."),
    section("Could not be checked", unchecked.length, inParts(unchecked, why, 20)),
    owners.map(([owner, list]) => section(owner || "No owner", list.length, cards(list))),
    section("Unmanaged", unmanaged.length, inParts(unmanaged, unmanagedCard, 100)),
    section("Lines of the baseline that no longer apply", run.outdated?.length ?? 0, [el("pre", "", run.outdated?.join("\n"))]),
    fold("Accepted by the baseline", accepted.length + acceptedLoose.length, false, () => [...cards(accepted), ...inParts(acceptedLoose, unmanagedCard, 100)]));
}
