"use strict";
// The page works without this script, which only hides what the filters leave out.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const form = document.getElementById("filters");
const inSync = document.getElementById("in-sync");
const statusInSync = all("[name=status] option").find((option) => option.text === "in sync")?.value;
const matrixRows = new Map(all("[data-for]").map((row) => [row.dataset.for, row]));

// Each occurrence is `clusters:namespace:status`, in the numbers of the filters' options.
const occurrences = (node) =>
  node.dataset.seen.split(" ").map((text) => {
    const [clusters, namespace, status] = text.split(":");
    return { clusters: clusters.split(","), namespace, status };
  });

const objects = all("[data-object]").map((node) => ({
  node,
  seen: occurrences(node),
  text: node.textContent.toLowerCase(),
  variants: all(".variant", node).map((variant) => ({
    node: variant,
    seen: occurrences(variant),
    changes: all(".change", variant),
  })),
}));

const admits = (wanted, value) => !wanted || wanted === value;

const isSeen = (seen, want) =>
  seen.some(
    ({ clusters, namespace, status }) =>
      (!want.cluster || clusters.includes(want.cluster)) &&
      admits(want.namespace, namespace) &&
      admits(want.status, status),
  );

function show(node, visible) {
  if (node && node.hidden === visible) node.hidden = !visible;
  return visible;
}

function filterVariant({ node, seen, changes }, want) {
  const left = changes.filter((change) =>
    show(change, admits(want.cause, change.dataset.cause) && admits(want.manager, change.dataset.manager)),
  );
  return show(node, isSeen(seen, want) && (left.length > 0 || !(want.cause || want.manager)));
}

function filterObject({ node, seen, text, variants }, want, words) {
  const hasVariant = variants.filter((variant) => filterVariant(variant, want)).length > 0;
  // An object that differs only in other clusters counts as in sync in the selected one.
  const standsAlone = (!variants.length || want.status === statusInSync) && !want.cause && !want.manager;
  const visible =
    admits(want.kind, node.dataset.kind) &&
    (hasVariant || (standsAlone && isSeen(seen, want))) &&
    words.every((word) => text.includes(word));
  show(matrixRows.get(node.id), visible);
  return show(node, visible);
}

function applyFilters() {
  const want = Object.fromEntries(new FormData(form));
  const words = want.search.toLowerCase().split(/\s+/).filter(Boolean);
  const left = objects.filter((object) => filterObject(object, want, words)).length;
  for (const group of all("[data-group]")) {
    show(group, group.querySelector(":is([data-object], [data-for]):not([hidden])") !== null);
  }
  if (inSync) {
    inSync.querySelector("h2 span").textContent = all("li:not([hidden])", inSync).length;
    if (words.length || want.status === statusInSync) inSync.open = true;
  }
  for (const select of all("select", form)) select.classList.toggle("set", select.value !== "");
  const filtered = Object.values(want).some(Boolean);
  show(form.querySelector("[type=reset]"), filtered);
  show(document.getElementById("nothing"), filtered && left === 0);
  document.getElementById("matches").value = `${left} of ${objects.length} objects`;
}

form.addEventListener("input", applyFilters);
form.addEventListener("reset", () => setTimeout(applyFilters)); // The fields are cleared after the event.
form.addEventListener("submit", (event) => event.preventDefault());

const fold = document.getElementById("fold");
fold.addEventListener("click", () => {
  const open = fold.textContent === "Expand all";
  for (const card of all(".object")) card.open = open;
  fold.textContent = open ? "Collapse all" : "Expand all";
});

document.getElementById("matrix")?.addEventListener("click", ({ target }) => {
  if (target.closest("[data-for] a")) document.getElementById(target.hash.slice(1)).open = true;
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    form.elements.search.focus();
  }
});

const theme = document.getElementById("theme");
theme.addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});

form.hidden = theme.hidden = false;
show(fold, document.querySelector(".object") !== null);
applyFilters();
