// Finds words in the names, paths and values that the page shows, and marks them.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

// Each of these elements is searched by itself, so no word runs from one side of a change into the other.
const SEARCHED = ".text, code, del, ins, samp, pre";

const patternsOf = (search) =>
  search
    .split(/\s+/)
    .filter(Boolean)
    .map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi"));

const searchedTexts = new Map();

/** Returns the elements in `node` that the search reads, with their text, leaving out those that a filter hides. */
function textsOf(node) {
  if (!searchedTexts.has(node)) {
    const elements = node.matches(SEARCHED) ? [node] : all(SEARCHED, node);
    const read = (element) => ({
      element,
      text: element.textContent,
      holders: [".change", ".variant"].map((selector) => element.closest(selector)).filter(Boolean),
      member: element.closest(".members li"),
    });
    searchedTexts.set(node, elements.map(read).filter(({ member }) => !member || member === node));
  }
  return searchedTexts.get(node).filter(({ holders }) => !holders.some((holder) => holder.hidden));
}

/** Returns the elements in `nodes` that hold one of the words, or null if some word is in none of them. */
function findAll(nodes, patterns) {
  if (!patterns.length) return [];
  const texts = nodes.flatMap(textsOf);
  const found = patterns.map((pattern) => texts.filter(({ text }) => text.search(pattern) >= 0));
  return found.every((hits) => hits.length) ? found.flat().map(({ element }) => element) : null;
}

/** Returns a range for each place in `element` that has one of the words. One may span several text nodes. */
function rangesIn(element, patterns) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  const position = (offset) => {
    let index = 0;
    while (offset > nodes[index].length) offset -= nodes[index++].length;
    return [nodes[index], offset];
  };
  return patterns.flatMap((pattern) =>
    [...element.textContent.matchAll(pattern)].map((match) => {
      const range = new Range();
      range.setStart(...position(match.index));
      range.setEnd(...position(match.index + match[0].length));
      return range;
    }),
  );
}

let marker = null;

/** Marks the words in `elements`, each when it comes into view, since one letter can have very many hits. */
function markHits(elements, patterns) {
  marker?.disconnect();
  if (!CSS.highlights) return;
  const highlight = new Highlight();
  CSS.highlights.set("hit", highlight);
  marker = new IntersectionObserver((entries, observer) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      for (const range of rangesIn(target, patterns)) highlight.add(range);
    }
  });
  for (const element of elements) marker.observe(element);
}
