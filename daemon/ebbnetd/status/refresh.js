// Swaps in a fresh copy of the page, unless the reader is typing, selecting or elsewhere.
const busy = () =>
  document.hidden || document.activeElement.matches("input") || !getSelection().isCollapsed;
const scrollers = () => [...document.querySelectorAll(".scroll")];

async function refresh() {
  try {
    if (busy()) return;
    const text = await (await fetch(location.href, { cache: "no-store" })).text();
    const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("main");
    const places = scrollers().map((box) => [box.scrollLeft, box.scrollTop]);
    document.querySelector("main").replaceChildren(...fresh.children);
    scrollers().forEach((box, at) => box.scrollTo(...(places[at] ?? [0, 0])));
    document.body.classList.remove("stale");
  } catch {
    document.body.classList.add("stale");
  } finally {
    setTimeout(refresh, 2000);
  }
}

setTimeout(refresh, 2000);
