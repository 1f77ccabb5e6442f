// Writes the controls into the URL, which is the only state the pages have.
window.dash_clientside = {
  ...window.dash_clientside,
  cutline: {
    remember() {
      const { callback_context: context, no_update: unchanged } = window.dash_clientside;
      // Controls that have just been drawn all fire at once, and already agree with the URL.
      if (context.triggered.length !== 1 || !context.triggered_id) return unchanged;
      const key = context.triggered_id.key;
      const value = context.triggered[0].value ?? "";
      const query = new URLSearchParams(window.location.search);
      if (key === "model") {
        for (const other of [...query.keys()]) {
          if (other !== "from" && other !== "to") query.delete(other);
        }
      }
      if (value === "") query.delete(key);
      else query.set(key, value);
      const search = `?${query}`;
      return search === window.location.search ? unchanged : search;
    },
  },
};

// Going back changes the URL under the controls, so draw them afresh.
window.addEventListener("popstate", () => window.dash_clientside.set_props("shown", { data: null }));
