// Keeps the part of a page with the id "live" up to date, by asking the server for the page again.

const FOCUSABLE = "a, button, input, [tabindex]";
let latest = 0;
let shown = document.getElementById("live")?.outerHTML;

/** Shows the page as it is now, with the focus and scrolling where they were. */
export async function refresh() {
  const live = document.getElementById("live");
  if (!live) return;
  const turn = ++latest;
  const response = await fetch(location.href);
  if (response.redirected) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
  if (!fresh || turn !== latest || fresh.outerHTML === shown) return;
  shown = fresh.outerHTML;
  const focused = [...live.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const scrolled = [...live.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  live.replaceChildren(...fresh.childNodes);
  live.dataset.every = fresh.dataset.every ?? "";
  live.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  if (focused >= 0) (live.querySelectorAll(FOCUSABLE)[focused] ?? document.querySelector("main")).focus({ preventScroll: true });
}

const isInUse = () => getSelection().toString() || document.querySelector("dialog[open], #live input:focus");

export function keepFresh() {
  const seconds = Number(document.getElementById("live")?.dataset.every);
  if (!seconds) return;
  setTimeout(async () => {
    // While the server is away, the page stays as it is.
    if (!document.hidden && !isInUse()) await refresh().catch(() => {});
    keepFresh();
  }, seconds * 1000);
}
