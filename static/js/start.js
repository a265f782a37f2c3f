// The stylesheet hides what needs JavaScript until this has run.
document.documentElement.classList.add("js");
