// The page's controls. The page reads without them, and the URL's fragment holds their state.
const form = byId("filters");
const search = form.elements.search;
const inSyncTitle = document.querySelector("#in-sync .title");
const usualInSyncTitle = inSyncTitle.textContent;

function selectFor([name, { plural, options }]) {
  const select = Object.assign(document.createElement("select"), { name, ariaLabel: name });
  select.add(new Option(`All ${plural}`, ""));
  let parent = select;
  for (const [value, label, group] of options) {
    if (group && parent.label !== group) {
      parent = select.appendChild(Object.assign(document.createElement("optgroup"), { label: group }));
    }
    parent.append(new Option(label, value));
  }
  // If every result has the same value, choosing it would change nothing.
  select.hidden = options.length < (RESULT_FILTERS.includes(name) ? 2 : 1);
  return byId("choices").appendChild(select);
}

const selects = Object.entries(index.filters).map(selectFor);
const chosen = () => selects.filter((select) => select.value);
const parameters = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));

let openedForResults = [];

/** Opens every fold that `node` is in, and returns those that were closed. */
function openAround(node) {
  const opened = [];
  for (let inner = node; inner.parentElement; inner = inner.parentElement) {
    const outer = inner.parentElement;
    if (outer.matches("details:not([open])") && !inner.matches("summary")) {
      outer.open = true;
      opened.push(outer);
    }
  }
  return opened;
}

/** Says why nothing is listed. A cluster that could not be checked must not read as one without differences. */
function explainNothing(wish) {
  const error = index.clusterErrors[wish.cluster];
  const hasFailed = typeof error === "string";
  const hasFailedClusters = index.clusterErrors.some((each) => each !== null);
  const cluster = form.elements.cluster.value;
  byId("nothing").classList.toggle("failure", hasFailed);
  byId("nothing").textContent = hasFailed
    ? `${cluster} could not be checked, so nothing is known about its objects: ${error}`
    : `No object matches these filters${failures.length || hasFailedClusters ? ", in what could be checked" : ""}.`;
  if (hasFailed) byId("count").textContent = `${cluster} could not be checked`;
}

/** Makes the page agree with the form, and returns the first thing to look at. */
function update() {
  const wish = Object.fromEntries(chosen().map((select) => [select.name, select.selectedIndex - 1]));
  const patterns = patternsOf(search.value);
  const isFiltered = chosen().length + patterns.length > 0;
  const { mentions, hits } = applyFilters(wish, patterns);

  for (const fold of openedForResults) fold.open = false;
  // The two lists at the end open only for a search, or if there is no difference to show.
  const differences = mentions.filter((node) => !node.closest(".list"));
  const results = differences.length ? differences.map((node) => node.closest(".object")) : mentions;
  openedForResults = isFiltered ? [...results, ...hits].flatMap(openAround) : [];
  markHits(hits, patterns);

  const isPartial = inSync.some(({ node, object }) => !node.hidden && index.objects[object].some(isNotInSync));
  if (wish.cluster !== undefined) inSyncTitle.textContent = `In sync in ${form.elements.cluster.value}`;
  else inSyncTitle.textContent = isPartial ? "In sync in at least one cluster" : usualInSyncTitle;
  if (show(byId("nothing"), isFiltered && !mentions.length)) explainNothing(wish);
  show(byId("no-change"), !isFiltered);
  show(byId("clear"), isFiltered);
  document.body.classList.toggle("filtered", isFiltered);
  for (const select of selects) select.classList.toggle("set", select.value !== "");
  byId("choose").textContent = chosen().length ? `Filters (${chosen().length})` : "Filters";
  // A card that is out of sight has only an estimated size, and the place of a hit in it would not be known.
  hits[0]?.closest(".object")?.style.setProperty("content-visibility", "visible");
  return hits.length ? rangesIn(hits[0], patterns)[0] : results[0];
}

/** Scrolls an element or a range to just below the filter bar, whose height depends on how it wraps. */
function scrollBelowBar(target, gap) {
  scrollBy(0, target.getBoundingClientRect().top - form.offsetHeight - gap);
}

/** Scrolls to the start of the results, or further if `first` would be out of sight there. */
function showFirst(first) {
  scrollBelowBar(byId("results"), 0);
  if (first && first.getBoundingClientRect().top > innerHeight - 120) scrollBelowBar(first, 64);
}

/** Opens and shows the element with this ID. If a filter hides it, another that names the same object will do. */
function goTo(id) {
  const named = byId(id);
  const candidates = named?.dataset.object ? all(`[data-object="${named.dataset.object}"]`) : [named];
  const target = candidates.find((node) => node && !node.closest("[hidden]"));
  document.querySelector(".target")?.classList.remove("target");
  if (!target) return;
  openAround(target);
  if (target.matches("details")) target.open = true;
  target.classList.add("target");
  scrollBelowBar(target.closest(".object") ?? target, 12);
  if (target.getBoundingClientRect().top > innerHeight - 40) scrollBelowBar(target, 80);
  target.querySelector("summary")?.focus({ preventScroll: true });
}

/** Sets the form from a fragment such as `#cluster=east&at=object-3`. A bare `#object-3` works too. */
function readUrl() {
  const fragment = location.hash.slice(1);
  const given = new URLSearchParams(fragment.includes("=") ? fragment : { at: fragment });
  search.value = given.get("search") ?? "";
  for (const select of selects) {
    const value = given.get(select.name) ?? "";
    // A link may name what this report lacks. It then matches nothing, which is truer than showing everything.
    if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
    select.value = value;
    if (value) select.hidden = false;
  }
  const first = update();
  if (given.get("at")) goTo(given.get("at"));
  else if (parameters().size) showFirst(first);
}

function onInput() {
  showFirst(update());
  history.replaceState(null, "", `#${parameters()}`);
}

form.addEventListener("input", onInput);
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", readUrl);

// A link within the results keeps the filters, and any other link replaces them.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const kept = link.closest("#results") && new URLSearchParams([...parameters(), ["at", link.hash.slice(1)]]);
  history.pushState(null, "", kept ? `#${kept}` : link.hash);
  if (kept) goTo(kept.get("at"));
  else readUrl();
});

byId("clear").addEventListener("click", () => {
  form.reset();
  onInput();
});

byId("choose").addEventListener("click", ({ target }) => {
  target.ariaExpanded = target.ariaExpanded !== "true";
});

for (const [id, open] of [["expand", true], ["collapse", false]]) {
  byId(id).addEventListener("click", () => {
    openedForResults = [];
    for (const fold of all("#results details")) fold.open = open;
    if (byId("results").getBoundingClientRect().top < 0) scrollBelowBar(byId("results"), 0);
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});

// The style sheet needs the bar's height for the browser's own scrolling, as to what gets the keyboard's focus.
const measureBar = () => byId("results").style.setProperty("--bar", `${form.offsetHeight}px`);
new ResizeObserver(measureBar).observe(form);

form.hidden = byId("theme").hidden = false;
measureBar();
readUrl();
