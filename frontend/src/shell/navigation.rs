//! The links to the pages: a few in sight, and the rest in a menu.

use super::place::{Place, is_in_fleet, link_to};
use crate::{
    glue,
    state::{Cluster, Fleet, session},
    ui::{Menu, icon, icons, window_size},
};
use icondata_core::Icon;
use leptos::prelude::*;

const LAST_CLUSTER_KEY: &str = "pooldeck:cluster";
const PHONE_PIXELS: usize = 720;
const IN_SIGHT: usize = 6;
const IN_SIGHT_ON_A_PHONE: usize = 4;

/// A title, a path within a cluster, and an icon.
type Page = (&'static str, &'static str, Icon);

/// The most important first.
pub static PAGES: [Page; 14] = [
    ("Inbox", "/inbox", icons::LuInbox),
    ("Node Pools", "", icons::LuLayers),
    ("Nodes", "/nodes", icons::LuServer),
    ("Workloads", "/workloads", icons::LuBoxes),
    ("Tasks", "/tasks", icons::LuListChecks),
    ("Usage", "/usage", icons::LuChartColumn),
    ("Reliability", "/reliability", icons::LuActivity),
    ("History", "/history", icons::LuHistory),
    ("Capacity", "/capacity", icons::LuGauge),
    ("Guard", "/guard", icons::LuShield),
    ("Pod spec", "/run", icons::LuFileCode),
    ("Troubleshoot", "/owners", icons::LuWrench),
    ("Doctor", "/doctor", icons::LuStethoscope),
    ("Fuzzball", "/fuzzball", icons::LuWorkflow),
];

#[component]
pub fn Navigation(
    cluster: Option<Cluster>,
    fleet: Option<Fleet>,
    place: Memo<Place>,
) -> impl IntoView {
    let usual = usual_cluster(place);
    let href = move |path: &str| {
        let picked = place.read().cluster.clone();
        link_to(if is_in_fleet(path) { picked } else { usual.get() }.as_deref(), path, "")
    };
    let window = window_size();
    let in_sight = Memo::new(move |_| {
        let is_phone = window.get().width < PHONE_PIXELS;
        let has_fuzzball =
            cluster.is_some_and(|it| it.pools.rows.read().values().any(|row| row.substrate));
        let most = if is_phone { IN_SIGHT_ON_A_PHONE } else { IN_SIGHT };
        let is_added =
            |path| path == place.read().section() || (path == "/fuzzball" && has_fuzzball);
        let is_shown = |index: &usize| *index < most || (!is_phone && is_added(PAGES[*index].1));
        Vec::from_iter((0..PAGES.len()).filter(is_shown))
    });
    let entry = move |index: usize| {
        let (title, path, picture) = PAGES[index];
        let current = move || (place.read().section() == path).then_some("page");
        // On a page of the fleet, this says which cluster the link leads to.
        let goes_to =
            move || usual.get().filter(|_| !is_in_fleet(path) && place.read().cluster.is_none());
        let waiting =
            move || fleet.filter(|_| path == "/inbox").map(Fleet::open_items).filter(|it| *it > 0);
        let create = path.is_empty().then(|| {
            view! {
                <a class="create" href=move || href("/new") title="New Node Pool">
                    {icon(icons::LuPlus)}
                </a>
            }
        });
        view! {
            <li>
                <a
                    href=move || href(path)
                    aria-current=current
                    title=move || goes_to().map(|name| format!("{title} in {name}"))
                >
                    {icon(picture)}
                    {title}
                    <small aria-hidden="true">{goes_to} {waiting}</small>
                </a>
                {create}
            </li>
        }
    };
    let others = move || (0..PAGES.len()).filter(move |index| !in_sight.read().contains(index));
    let item = move |index: usize| {
        let (title, path, _) = PAGES[index];
        view! {
            <a role="menuitem" href=move || href(path)>
                {title}
            </a>
        }
    };
    let is_in_menu = move || others().any(|index| PAGES[index].1 == place.read().section());
    let face = view! {
        {icon(icons::LuEllipsis)}
        <span class:here=is_in_menu>"More"</span>
    }
    .into_any();
    view! {
        <nav aria-label="Main">
            <ul>
                <For each=move || in_sight.get() key=|index| *index children=entry />
            </ul>
            <Menu label="More pages" face>
                {move || others().map(item).collect_view()}
            </Menu>
        </nav>
    }
}

/// The picked cluster, or else the one that was picked last, or else the first.
fn usual_cluster(place: Memo<Place>) -> Memo<Option<String>> {
    let session = session();
    Effect::new(move || {
        if let Some(name) = &place.read().cluster {
            glue::store(LAST_CLUSTER_KEY, Some(name));
        }
    });
    Memo::new(move |_| {
        let last = glue::stored(LAST_CLUSTER_KEY).filter(|name| session.clusters.contains(name));
        place.get().cluster.or(last).or(session.clusters.first().cloned())
    })
}
