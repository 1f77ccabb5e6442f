// The URL is the only state that the pages have. These callbacks write the controls into it.
window.dash_clientside = {
  ...window.dash_clientside,
  cutline: {
    remember() {
      const { callback_context: context, no_update: unchanged } = window.dash_clientside;
      // Controls that have just been drawn all fire at once, and already agree with the URL.
      if (context.triggered.length === context.inputs_list[0].length) return unchanged;
      const query = new URLSearchParams(window.location.search);
      const changes = context.triggered
        .map(({ prop_id: id, value }) => [JSON.parse(id.replace(/\.value$/, "")).key, value ?? ""])
        .filter(([key, value]) => value !== (query.get(key) ?? (key === "segment" ? "all" : "")));
      if (!changes.length) return unchanged;
      // Another model has other segments, costs and scores, so only the dates carry over.
      if (context.triggered.length === 1 && changes[0][0] === "model") {
        for (const key of [...query.keys()]) {
          if (key !== "from" && key !== "to") query.delete(key);
        }
      }
      for (const [key, value] of changes) {
        if (value) query.set(key, value);
        else query.delete(key);
      }
      return query.size ? `?${query}` : "";
    },

    // A click on a chart or in a calendar fills in the box that it stands for.
    pick() {
      const { callback_context: context, set_props: setProps } = window.dash_clientside;
      const { triggered_id: id, triggered: [{ value } = {}] } = context;
      if (!value) return;
      const text = id.picks ? String(Number(value.points[0].x.toPrecision(7))) : value;
      setProps({ key: id.picks ?? id.calendar }, { value: text });
    },

    ask: (clicks) => Boolean(clicks),
  },
};

// Dash says nothing when a callback fails, and would leave an old answer under new values.
(() => {
  const send = window.fetch;

  function lose(why) {
    const notice = document.getElementById("lost") ?? document.createElement("div");
    const [title, text] = ["h2", "p"].map((tag) => document.createElement(tag));
    title.textContent = "The server is not answering";
    text.textContent =
      `${why} This page may not match what you chose, and a button you pressed may have done ` +
      "nothing. It will catch up when the server is back.";
    Object.assign(notice, { id: "lost", className: "notice bad", role: "alert" });
    notice.replaceChildren(title, text);
    document.body.append(notice);
  }

  function recover() {
    const notice = document.getElementById("lost");
    if (!notice) return;
    notice.remove();
    window.dash_clientside.set_props("version", { data: `recovered ${Date.now()}` });
  }

  window.fetch = async (url, options = {}) => {
    if (!String(url).includes("_dash-update-component")) return send(url, options);
    const headers = new Headers(options.headers);
    // No other site can send this, so it shows that the request is ours behind any proxy.
    headers.set("X-Cutline-Origin", window.location.origin);
    try {
      const response = await send(url, { ...options, headers });
      if (response.ok) recover();
      else lose(`The reply was ${response.status} ${response.statusText}.`);
      return response;
    } catch (error) {
      lose("It cannot be reached.");
      throw error;
    }
  };
})();
