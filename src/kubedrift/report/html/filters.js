// Hides what the filters leave out. An object stays if one of its results, in one cluster, passes all of them.
// A wish maps the name of each filter that is set to the number of its chosen option.
const index = JSON.parse(byId("index").dataset.index);
const RESULT_FILTERS = ["cluster", "source", "namespace", "kind", "status"]; // The index lists them in this order.
const IN_SYNC = index.filters.status.options.findIndex(([value]) => value === "unchanged");

const numbers = (text) => (text ? text.split(" ").map(Number) : []);
const admits = (wanted, values) => wanted === undefined || values.includes(wanted);
const isNotInSync = (result) => result.at(-1)[0] !== IN_SYNC;
const plural = (number) => `${number} object${number === 1 ? "" : "s"}`;

/** Describes an element that names an object. A search also reads the heading of the source that it stands under. */
function mentionOf(node) {
  const heading = node.closest("[data-group]").querySelector(":scope > h3, :scope > summary > h3");
  const nodes = [node.parentElement.closest(".shared"), node, heading].filter(Boolean);
  return { node, nodes, object: Number(node.dataset.object), clusters: numbers(node.dataset.cluster) };
}

const cards = all(".object").map((node) => ({
  node,
  section: numbers(node.closest("[data-section]").dataset.section),
  sharing: node.querySelector(".sharing"),
  mentions: (node.matches(".shared") ? all("[data-object]", node) : [node]).map(mentionOf),
  variants: all(".variant", node).map((variant) => ({
    node: variant,
    clusters: numbers(variant.dataset.cluster),
    changes: all(".change", variant).map((change) => ({
      node: change,
      cause: numbers(change.dataset.cause),
      manager: numbers(change.dataset.manager),
    })),
  })),
}));
const failures = all("#not-checked li").map(mentionOf);
const inSync = all("#in-sync li").map(mentionOf);
const matrixRows = all("[data-for]").map((node) => ({ node, object: Number(node.dataset.for) }));
const groups = all("[data-group]").map((node) => ({
  node,
  count: node.querySelector(":scope > :is(h2, summary) .count"),
  members: all("[data-object]", node),
}));

function show(node, visible) {
  if (node && node.hidden === visible) node.hidden = !visible;
  return visible;
}

function setText(node, text) {
  if (node && node.textContent !== text) node.textContent = text;
}

/** Returns the clusters in which an object passes the filters, and whether it is in sync in all of those. */
function passing(results, wish) {
  const passed = results.filter((result) => RESULT_FILTERS.every((name, at) => admits(wish[name], result[at])));
  return {
    clusters: wish.cluster === undefined ? passed.flatMap(([clusters]) => clusters) : passed.map(() => wish.cluster),
    isInSync: passed.length > 0 && !passed.some(isNotInSync),
  };
}

/** Applies the filters and the search. Returns the objects shown, the elements that name them, and the hits. */
function applyFilters(wish, patterns) {
  const passed = index.objects.map((results) => passing(results, wish));
  const isIn = (object, clusters) => passed[object].clusters.some((cluster) => clusters.includes(cluster));
  const wantsChanges = wish.cause !== undefined || wish.manager !== undefined;
  const wantsDifferences = wantsChanges || wish.section !== undefined;
  const shown = new Map();
  const hits = new Set();

  function showMention({ node, nodes, object }, passes) {
    const found = passes ? findAll(nodes, patterns) : null;
    if (found) shown.set(node, object);
    for (const element of found ?? []) hits.add(element);
    return show(node, found !== null);
  }

  function showVariant({ node, clusters, changes }, mentions) {
    const left = changes.filter(({ node, cause, manager }) =>
      show(node, admits(wish.cause, cause) && admits(wish.manager, manager)),
    );
    return show(node, (left.length > 0 || !wantsChanges) && mentions.some(({ object }) => isIn(object, clusters)));
  }

  for (const { node, section, sharing, mentions, variants } of cards) {
    const clusters = variants.filter((variant) => showVariant(variant, mentions)).flatMap(({ clusters }) => clusters);
    const isWanted = admits(wish.section, section);
    const left = mentions.filter((each) => showMention(each, isWanted && isIn(each.object, clusters)));
    show(node, left.length > 0);
    setText(sharing, left.length < mentions.length ? `${left.length} of ${mentions.length}` : `${left.length}`);
  }
  for (const each of failures) showMention(each, !wantsDifferences && isIn(each.object, each.clusters));
  for (const each of inSync) showMention(each, !wantsDifferences && passed[each.object].isInSync);

  const objects = new Set(shown.values());
  const rows = matrixRows.filter(({ node, object }) => show(node, objects.has(object) && !passed[object].isInSync));
  show(byId("matrix"), rows.length > 0);
  for (const { node, count, members } of groups) {
    const left = new Set(members.filter((member) => shown.has(member)).map((member) => shown.get(member)));
    show(node, left.size > 0);
    setText(count, plural(left.size));
  }
  setText(byId("count"), `${objects.size} of ${plural(index.objects.length)}`);
  return { objects, mentions: [...shown.keys()], hits: [...hits] };
}
