// The fields of forms. What people type is kept here and not in the page, so it outlasts every
// redraw, and stays with the form that it was typed into wherever that is drawn next.
(() => {
  "use strict";
  const drafts = new Map();
  const listeners = new Set();
  let focused = null;

  const keyOf = ({ form, name, value, kind }) =>
    JSON.stringify([form, name, kind === "check" || form.startsWith("?") ? value : null]);

  function change(entries) {
    for (const [key, value] of entries) {
      if (value === undefined) drafts.delete(key);
      else drafts.set(key, value);
    }
    for (const listener of listeners) listener();
  }

  function subscribe(listener) {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }

  // A box that stands for others has their values in `covers`.
  function Box(props) {
    const { name, value, label, checked, covers, quiet } = props;
    const keys = (covers || [value]).map((one) => keyOf({ ...props, value: one }));
    const isOn = React.useSyncExternalStore(subscribe, () =>
      keys.every((key) => drafts.get(key) ?? Boolean(checked)),
    );
    const box = React.createElement("input", {
      type: "checkbox",
      name: covers ? undefined : name,
      value,
      checked: isOn,
      "aria-label": quiet ? label : undefined,
      onChange: () => change(keys.map((key) => [key, !isOn])),
    });
    return React.createElement("label", { className: "check" }, box, quiet ? null : label);
  }

  function Text(props) {
    const { kind, name, label, hint, width, options } = props;
    const key = keyOf(props);
    const value = React.useSyncExternalStore(subscribe, () => drafts.get(key) ?? props.value);
    const [id, ref] = [React.useId(), React.useRef(null)];
    React.useLayoutEffect(() => {
      const element = ref.current;
      if (focused?.key === key && performance.now() - focused.at < 1000) {
        element.focus({ preventScroll: true });
        element.setSelectionRange?.(focused.start, focused.end);
      }
      // A redraw that moves the form makes a new element of it.
      return () => {
        if (document.activeElement !== element) return;
        const { selectionStart: start, selectionEnd: end } = element;
        focused = { key, start, end, at: performance.now() };
      };
    }, [key]);
    const onChange = (event) => change([[key, event.target.value]]);
    const control = React.createElement(
      { text: "input", lines: "textarea", menu: "select" }[kind],
      { id, ref, name, value, onChange, placeholder: hint, autoComplete: "off" },
      options?.map(([text, value]) => React.createElement("option", { key: value, value }, text)),
    );
    const title = React.createElement("label", { htmlFor: id }, label);
    return React.createElement("div", { className: "field", style: { width } }, title, control);
  }

  window.nodegauge_fields = {
    Field: (props) =>
      React.createElement(props.kind === "check" ? Box : Text, { ...props, key: keyOf(props) }),

    draftsOf: (form) => [...drafts].filter(([key]) => JSON.parse(key)[0] === form),

    // What was typed since these were sent stays.
    forget: (sent) =>
      change(sent.filter(([key, value]) => drafts.get(key) === value).map(([key]) => [key])),
  };
})();
