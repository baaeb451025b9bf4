// The edges of fixed-width columns, over the file's first lines.
import { field, heading, textInput } from "./controls.js";
import { v } from "./view.js";

const SHOWN_LINES = 8;

export function rulerView(draft) {
  const { shown } = draft;
  const given = draft.option("edges");
  const edges = (given?.length ? given : shown.detected.edges) ?? [];
  const lines = shown.lines.slice(shown.guide.titleLines ?? 0).slice(0, SHOWN_LINES).map((line) => line.replaceAll("\t", " "));
  const width = Math.max(40, ...edges, ...lines.map((line) => line.length)) + 2;
  const set = (own) => draft.setOptions({ edges: own.length ? own : null });
  const pointedAt = (event) => {
    const box = event.currentTarget.closest(".ruled").getBoundingClientRect();
    return Math.round(((event.clientX - box.left) / box.width) * width);
  };
  const add = (event) => {
    const at = pointedAt(event);
    if (at > 0 && !event.target.closest(".edge")) set([...new Set([...edges, at])].sort((a, b) => a - b));
  };

  function edge(at, index) {
    const [least, most] = [(edges[index - 1] ?? 0) + 1, (edges[index + 1] ?? width) - 1];
    const move = (to) => to !== at && to >= least && to <= most && set(edges.with(index, to));
    const remove = () => set(edges.toSpliced(index, 1));
    const keys = { ArrowLeft: () => move(at - 1), ArrowRight: () => move(at + 1), Delete: remove, Backspace: remove };
    return v("div", {
      key: index, class: "edge", style: `left: ${at}ch`, role: "slider", tabindex: 0,
      "aria-label": `Edge ${index + 1}`, "aria-valuenow": at, "aria-valuemin": least, "aria-valuemax": most,
      onpointerdown: (event) => event.currentTarget.setPointerCapture(event.pointerId),
      onpointermove: (event) => event.currentTarget.hasPointerCapture(event.pointerId) && move(pointedAt(event)),
      ondblclick: remove,
      onkeydown: (event) => {
        if (event.key in keys) event.preventDefault();
        keys[event.key]?.();
      },
    }, v("span", {}, String(at)));
  }

  const type = (text) => set((text?.match(/\d+/g) ?? []).map(Number));
  return [
    heading("Column edges", v("small", {}, "Drag an edge or use the arrow keys. Click to add one; double-click or Delete to remove it")),
    lines.length > 0 && v("div", { class: "ruler" },
      v("div", { class: "ruled", style: `width: ${width}ch`, onclick: add }, v("div", { class: "scale" }), v("div", { class: "text" }, lines.join("\n")), edges.map(edge)),
    ),
    field("Positions", textInput(edges.join(", "), type, { class: "mono small", placeholder: "10, 25" })),
  ];
}
