// Views are functions of state. `patch` brings the page up to date in place, so typing and focus are never disturbed.
import { h } from "../ui.js";

/** Like `h`, but with handlers and styles that `patch` can carry over. `key` tells an element from its siblings. */
export function v(tag, { key, style, ...attributes } = {}, ...children) {
  const isHandler = ([name]) => name.startsWith("on");
  const entries = Object.entries(attributes);
  const element = h(tag, Object.fromEntries(entries.filter((entry) => !isHandler(entry))), ...children);
  element.handlers = Object.fromEntries(entries.filter(isHandler));
  if (style) element.style.cssText = style;
  return Object.assign(element, element.handlers, { key });
}

export function patch(parent, ...children) {
  const fresh = children.flat(Infinity).filter((child) => child != null && child !== false);
  const kindOf = (node) => `${node.nodeName} ${node.key}`;
  const unused = Map.groupBy([...parent.childNodes], kindOf);
  const pairs = fresh.map((node) => [unused.get(kindOf(node))?.shift(), node]);
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const [old, node] of pairs) {
    if (old) update(old, node);
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? node, next);
  }
}

function update(old, node) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  const { value, checked } = node;
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) {
    if (name === "style") old.style.cssText = node.style.cssText;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of Object.keys({ ...old.handlers, ...node.handlers })) old[name] = node[name];
  old.handlers = node.handlers;
  patch(old, ...node.childNodes);
  const isTypedIn = old === document.activeElement && old.matches("textarea, input");
  if (old.matches("input, select, textarea") && old.value !== value && !isTypedIn) old.value = value;
  if (old.matches("input")) old.checked = checked;
}
