// The one way in which a page is updated: ask for the whole page again, and hand it to morph.js.
// A changed control, a link within the page, Back, a timer and a saved form all come here.
const update = (() => {
  "use strict";
  const { main } = morph;
  const longestRetryMs = 8000;

  // shown is the query of the figures on the screen, and wanted that of those that should be.
  let shown = new URLSearchParams(location.search);
  let wanted = shown;
  // What to do once wanted is shown: { history: "push" or "replace", jumpTo: an anchor }. It is null if nobody waits for a change.
  let asked = null;
  let shownAt = new Date();
  let isPartial = false;
  let latest = null; // the request whose reply counts, while it is on its way
  let failures = 0;
  let pauses = 0;
  let timer;

  const controls = () => [...main.querySelectorAll('[form="view"][name]')];
  const valueIn = (query, control) => query.get(control.name) ?? "";

  // Each request has an element of its own, so that htmx neither queues it nor reports an overtaken one as an error.
  async function get(query) {
    const source = document.body.appendChild(document.createElement("template"));
    let reply = { status: 0 };
    try {
      await htmx.ajax("GET", `${location.pathname}?${query}`, { source, handler: (_, { xhr }) => (reply = xhr) });
    } catch {
      // There was no answer, which status 0 says.
    }
    source.remove();
    return reply;
  }

  function schedule() {
    clearTimeout(timer);
    const delay = failures ? Math.min(longestRetryMs, 500 * 2 ** failures) : Number(main.dataset.refreshMs);
    if (delay) timer = setTimeout(tick, delay);
  }

  function tick() {
    if (latest || pauses || document.hidden) schedule();
    else load();
  }

  // Asks for the wanted view. An earlier request's reply no longer counts.
  function load() {
    const request = {};
    latest = request;
    request.done = exchange(request);
    return request.done;
  }

  async function exchange(request) {
    clearTimeout(timer);
    const query = new URLSearchParams(wanted);
    if (!asked) keepChoices(query);
    if (!asked && !isPartial && main.dataset.edition) query.set("seen", main.dataset.edition);
    main.ariaBusy = asked && !failures ? "true" : null;
    const reply = await get(query);
    await morph.pointerAtRest();
    if (latest !== request) return;
    latest = null;
    main.ariaBusy = null;
    const page = reply.status === 200 ? morph.parse(reply.responseText) : null;
    if (page || reply.status === 204) succeed(page);
    else fail(notices.problemOf(reply));
    if (!latest) schedule();
  }

  // A choice that was the server's default is sent too, or a newer default could take its place.
  function keepChoices(query) {
    for (const control of controls()) {
      if (control.matches("select") && control.value) query.set(control.name, control.value);
    }
  }

  function succeed(page) {
    const finished = asked;
    asked = null;
    failures = 0;
    shown = wanted;
    shownAt = new Date();
    notices.hide("update");
    for (const control of controls()) {
      if (morph.isText(control) && control.value === valueIn(shown, control)) {
        notices.unmark(control);
        morph.release(control);
      }
    }
    notices.clearPassing();
    document.documentElement.classList.remove("gone");
    if (page) show(page, !finished);
    adoptChoices();
    if (finished?.history) remember(finished);
    if (finished?.jumpTo) morph.goTo(document.getElementById(finished.jumpTo.slice(1)));
  }

  // The server may show another choice than the one asked for, as when a scenario lacks the figure.
  function adoptChoices() {
    for (const control of controls()) {
      if (control.matches("select") && shown.has(control.name)) shown = withValue(shown, control.name, control.value);
    }
    wanted = shown;
  }

  function show(page, isUnasked) {
    isPartial = morph.apply(page, isUnasked);
    if (isPartial) notices.show("selection", "The text that you selected is out of date. It is updated once you deselect it.", { tone: "warn" });
    else notices.hide("selection");
  }

  function remember({ history: how, jumpTo }) {
    const query = shown.size ? `?${shown}` : "";
    const address = location.pathname + query + (jumpTo ?? location.hash);
    if (how === "push" && query !== location.search) history.pushState(null, "", address);
    else history.replaceState(null, "", address);
  }

  // After a failure every control agrees with the figures, or is marked. What was typed stays.
  function fail(problem) {
    const changed = controls().filter((control) => valueIn(wanted, control) !== valueIn(shown, control));
    const culprit = changed.find((control) => control.name === problem.field);
    if (problem.isFinal && culprit) {
      refuse(culprit, problem);
      return;
    }
    // A choice can also cease to exist, as when its deployment is relabelled. The page then goes on without it.
    const lapsed = controls().find((control) => control.matches("select") && control.name === problem.field && shown.has(control.name));
    if (problem.isFinal && lapsed) {
      shown = withValue(shown, lapsed.name, "");
      asked = { ...asked, history: "replace" };
      refuse(lapsed, problem);
      return;
    }
    for (const control of changed) {
      if (control.matches("select")) resetChoice(control);
      else notices.mark(control, "This is not applied yet.", { tone: "warn" });
    }
    if (problem.isGone && asked?.isReturn) {
      location.reload();
      return;
    }
    document.documentElement.classList.toggle("gone", Boolean(problem.isGone));
    const parts = [problem.text, `This page is from ${shownAt.toISOString().slice(11, 19)} UTC.`];
    if (problem.isFinal) {
      wanted = shown;
      asked = null;
    } else {
      parts.push(changed.length ? "Your change will be applied as soon as it can be." : "It will be updated as soon as it can be.");
    }
    failures = problem.isFinal && !Number(main.dataset.refreshMs) ? 0 : failures + 1;
    notices.show("update", parts.join(" "), { tone: problem.isGone ? "bad" : "warn", needsSignIn: problem.needsSignIn });
  }

  // Takes one control's change back, and goes on with any others.
  function refuse(control, problem) {
    notices.mark(control, problem.text);
    if (control.matches("select")) resetChoice(control);
    wanted = withValue(wanted, control.name, valueIn(shown, control));
    load();
  }

  function resetChoice(select) {
    const atFirst = [...select.options].findIndex((option) => option.defaultSelected);
    select.selectedIndex = Math.max(0, atFirst);
  }

  function withValue(query, name, value) {
    const changed = new URLSearchParams(query);
    if (value) changed.set(name, value);
    else changed.delete(name);
    changed.sort();
    return changed;
  }

  // Applies a control's value.
  function change(control) {
    const isText = morph.isText(control);
    if (isText && control.value === valueIn(wanted, control)) return;
    const isSearch = control.type === "search";
    const query = new URLSearchParams(wanted);
    for (const other of controls()) {
      if (other.matches("select")) notices.unmark(other);
    }
    keepChoices(query);
    if (isSearch) query.delete("page");
    wanted = withValue(query, control.name, control.value);
    asked = { history: isSearch ? "replace" : "push" };
    load();
  }

  // Shows another view, for a link or for Back. A field whose parameter differs there takes the new value.
  function go(query, how) {
    for (const control of controls()) {
      if (morph.isText(control) && valueIn(query, control) !== valueIn(wanted, control)) {
        control.value = valueIn(query, control);
        notices.unmark(control);
      }
    }
    wanted = query;
    asked = how;
    load();
  }

  // Follows a link of the shown view. It changes only what it differs in, so that a change that is still waiting stays.
  function follow(link, how) {
    const query = new URLSearchParams(wanted);
    for (const name of new Set([...link.keys(), ...shown.keys()])) {
      if (String(link.getAll(name)) === String(shown.getAll(name))) continue;
      query.delete(name);
      for (const value of link.getAll(name)) query.append(name, value);
    }
    query.sort();
    go(query, how);
  }

  // Changes some parameters of the view, and removes those given as "". Resolves once there is a reply.
  async function set(values) {
    go(Object.entries(values).reduce((query, [name, value]) => withValue(query, name, value), wanted), { history: "push" });
    await settled();
  }

  // Shows the same view as it is now.
  function refresh(how = {}) {
    asked = { ...asked, ...how };
    return load();
  }

  // Shows a page that came as the reply to a form.
  function replace(page) {
    latest = null;
    show(page, false);
    schedule();
  }

  const isChanging = () => Boolean(latest && asked && !failures);

  // Resolves once no change is on its way.
  async function settled() {
    while (isChanging()) await latest.done;
  }

  // Stops refreshes, until the function that it returns is called.
  function pause() {
    pauses += 1;
    return () => (pauses -= 1);
  }

  function retryNow() {
    if (failures || Number(main.dataset.refreshMs)) tick();
  }

  if (window.htmx) {
    schedule();
    addEventListener("online", retryNow);
    document.addEventListener("visibilitychange", retryNow);
    document.addEventListener("selectionchange", () => isPartial && getSelection().isCollapsed && tick());
    addEventListener("popstate", () => {
      const query = new URLSearchParams(location.search);
      const sorted = (parameters) => String(withValue(parameters, "", ""));
      if (sorted(query) !== sorted(wanted)) go(query, { isReturn: true });
    });
    // The browser may bring a page back from its memory, as it was left.
    addEventListener("pageshow", (event) => {
      if (!event.persisted) return;
      pauses = 0;
      if (!document.querySelector("#problem, #sign-in")) refresh({ isReturn: true });
    });
  }

  return { change, follow, set, refresh, replace, isChanging, settled, pause };
})();
