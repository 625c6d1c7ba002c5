//! Reservations, statements and projections.

use crate::world::{World, job, seeded};
use pooldeck_shared::{
    model::{Bill, Cover, Pod, PriceList, Reservation},
    record::ledger::{
        Basis, By, Census, Counts, Line, Month, Period, Projection, Rater, Renewal, Running,
        Statement, Table, TypeUse, Usage, Watched, unused_reservations,
    },
    time::{DAY, HOUR, Seconds, parse_timestamp, timestamp},
};
use proptest::prelude::*;
use std::collections::BTreeMap;

const TYPE: &str = "gd-8xh100ib-i128";

fn reserved(nodes: i64, hourly: f64, holding_hourly: Option<f64>) -> Reservation {
    Reservation {
        instance_type: TYPE.into(),
        nodes,
        hourly,
        holding_hourly,
        ..Reservation::default()
    }
}

fn reservation() -> impl Strategy<Value = Reservation> {
    let rate = || (0..6000u32).prop_map(|cents| f64::from(cents) / 100.0);
    (0..12i64, rate(), prop::option::of(rate()))
        .prop_map(|(nodes, hourly, holding)| reserved(nodes, hourly, holding))
}

fn usage_of(cluster: &str, lines: &[Line], by: By, period: Period, watched: Seconds) -> Usage {
    let mut table = Table::new(by);
    lines.iter().for_each(|Line(account, rate)| {
        table.add(&Line(account.clone(), rate.times(watched)), false)
    });
    table
        .finish(cluster, period, &Watched(vec![Period::new(period.from, period.from + watched)]))
        .unwrap()
}

/// For each cluster, its Nodes in each hour from 0, or `None` for a gap.
fn census(clusters: &[(&str, &[Option<f64>])]) -> Census {
    let mut census = Census::default();
    for (name, hours) in clusters {
        let counts = |(hour, nodes): (usize, &Option<f64>)| {
            Some((
                hour as i64 * HOUR,
                Counts { nodes: [(TYPE.into(), (*nodes)?)].into(), is_whole: true },
            ))
        };
        census.add(name, hours.iter().enumerate().filter_map(counts).collect());
    }
    census
}

#[test]
fn nodes_fill_reserved_then_flex_and_then_are_on_demand() {
    let cover = Cover::new(vec![reserved(4, 20.0, Some(9.0)), reserved(10, 30.0, None)]);
    let total = |nodes: f64| cover.bill(nodes).total(Some(50.0)).unwrap();
    assert_eq!([0.0, 10.0, 12.0, 14.0, 15.0].map(total), [336.0, 336.0, 376.0, 416.0, 466.0]);
    assert_eq!(
        [cover.change(9, 5, None), cover.change(12, 9, None), cover.change(14, 15, None)],
        [Some(0.0), Some(-40.0), None]
    );
}

#[test]
fn a_reservation_of_one_cluster_is_not_filled_by_another() {
    let own = Reservation { cluster: Some("a".into()), ends: Some(DAY), ..reserved(4, 30.0, None) };
    let total = |time| Bill::of_fleet(&[&own], &[("a", 1.0), ("b", 3.0)], time).total(Some(50.0));
    assert_eq!([DAY - 1, DAY].map(total), [Some(270.0), Some(200.0)]);
}

#[test]
fn an_invoices_month_ends_at_five_in_new_york() {
    let ends = |code| {
        let Period { from, to } = Month::parse(code, Basis::Invoice).unwrap().period();
        [from, to].map(timestamp)
    };
    assert_eq!(ends("2026-11"), ["2026-10-31T21:00:00Z", "2026-11-30T22:00:00Z"]);
    assert_eq!(ends("2028-03"), ["2028-02-29T22:00:00Z", "2028-03-31T21:00:00Z"]);
    let late = parse_timestamp("2026-12-31T22:00:00Z").unwrap();
    let codes = [Basis::Calendar, Basis::Invoice].map(|it| Month::at(late, it).unwrap().code());
    assert_eq!(codes, ["2026-12", "2027-01"]);
    assert_eq!(Month::parse("2026-13", Basis::Calendar), None);
}

#[test]
fn an_hour_in_which_a_cluster_has_a_gap_is_estimated() {
    let census = census(&[("a", &[Some(2.0), None, Some(4.0), None]), ("b", &[Some(1.0); 3])]);
    let hours = census.hours_of(TYPE);
    let hours = Vec::from_iter(hours.iter().map(|hour| (hour.nodes(), hour.is_estimated)));
    assert_eq!(hours, [(3.0, false), (3.0, true), (5.0, false)]);
}

#[test]
fn a_period_that_was_hardly_recorded_is_no_basis_for_a_change() {
    let world = World::new(2, 1);
    let lines = Rater::new(&world.catalog, &world.prices, &BTreeMap::new())
        .of_pool(&world.pool, &world.hosts);
    let month = |watched| usage_of("a", &lines, By::Pool, Period::new(0, 30 * DAY), watched);
    let now = month(30 * DAY);
    assert_eq!(now.change_of(&now.rows[0], &month(7 * HOUR)), None);
    assert!(now.change_of(&now.rows[0], &month(20 * DAY)).unwrap().abs() < 1e-9);
    assert_eq!(
        month(30 * DAY - 5 * HOUR - 1800).gaps_in_words(0),
        [
            "In a: Pooldeck recorded 714.5 of these 720 hours. The other 5.5 are unknown, and in no figure."
        ]
    );
}

#[test]
fn a_projection_follows_the_terms_and_ranges_over_the_recent_days() {
    let month = Month::parse("2027-04", Basis::Calendar).unwrap();
    let (from, next) = (month.period().from, month.period().to);
    let mut prices = PriceList::default();
    prices.types.entry(TYPE.into()).or_default().on_demand =
        Some(pooldeck_shared::model::Price { hourly: 50.0, is_own: true });
    let running = Running {
        cluster: "a".into(),
        instance_type: TYPE.into(),
        nodes: 4,
        can_be_reserved: true,
        hourly: Some(50.0),
        ..Running::default()
    };
    let past = census(&[("a", &[[Some(2.0); 24], [Some(6.0); 24]].concat())]);
    let terms = [Reservation { ends: Some(next + DAY), ..reserved(4, 30.0, None) }];
    // Ten days have passed, and nobody watched.
    let so_far = usage_of("a", &[], By::Cluster, Period::new(from, from + 10 * DAY), 0);
    let months = Projection::of(
        month,
        &so_far,
        (&[running], &past),
        (&terms, &prices, &Default::default()),
        from + 10 * DAY,
    )
    .months;
    let daily = |it: &pooldeck_shared::record::ledger::MonthAhead| {
        [it.low, it.expected, it.high].map(|it| it / 24.0)
    };
    assert_eq!(daily(&months[0]), [30.0 * 120.0, 30.0 * 120.0, 30.0 * 220.0]);
    assert_eq!(
        daily(&months[1]),
        [120.0 + 30.0 * 100.0, 120.0 + 30.0 * 200.0, 220.0 + 30.0 * 300.0]
    );
}

#[test]
fn a_projection_follows_a_schedule_and_gives_each_team_its_share() {
    let month = Month::parse("2027-04", Basis::Calendar).unwrap();
    let from = month.period().from;
    let mut prices = PriceList::default();
    prices.types.entry(TYPE.into()).or_default().on_demand =
        Some(pooldeck_shared::model::Price { hourly: 50.0, is_own: true });
    let text = r#"{timeZone: UTC, steps: [{cron: "0 8 * * *", targetNodes: 4}, {cron: "0 20 * * *", targetNodes: 0}]}"#;
    let schedule = pooldeck_shared::model::Schedule::parse(text).unwrap();
    let running = Running {
        cluster: "a".into(),
        instance_type: TYPE.into(),
        can_be_reserved: true,
        hourly: Some(50.0),
        teams: vec![("ml".into(), 40.0), ("data".into(), 10.0)],
        steps: schedule.steps_during(from, from + 62 * DAY),
        nodes: 0,
    };
    let so_far = usage_of("a", &[], By::Team, Period::new(from, from), 0);
    let budgets = [("ml".to_owned(), 1000.0), ("idle".to_owned(), 5.0)].into();
    // The first Node is reserved, and costs the same by night.
    let terms = [reserved(1, 30.0, None)];
    let ahead = Projection::of(
        month,
        &so_far,
        (&[running], &census(&[])),
        (&terms, &prices, &budgets),
        from,
    );
    let april = &ahead.months[0];
    assert_eq!(april.expected, 30.0 * (24.0 * 30.0 + 12.0 * 3.0 * 50.0));
    let teams = Vec::from_iter(
        april.teams.iter().map(|it| (&*it.team, it.expected / 30.0 / 48.0, it.budget)),
    );
    assert_eq!(teams, [("ml", 40.0, Some(1000.0)), ("data", 10.0, None), ("idle", 0.0, Some(5.0))]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_cheapest_renewal_is_that_of_brute_force(
        counts in prop::collection::vec((0..160u32).prop_map(|it| Some(f64::from(it) / 4.0)), 1..40),
        offer in reservation(),
        had in reservation(),
    ) {
        let census = census(&[("a", &counts)]);
        let found = TypeUse::of(TYPE, &census.hours_of(TYPE), &[&had], Some(50.0), Some(&offer));
        let Renewal { options, cheapest, saved, .. } = found.renewal.unwrap();
        let cost = |reservation: Reservation| -> f64 {
            let cover = Cover::new(vec![reservation]);
            counts.iter().flatten().map(|nodes| cover.bill(*nodes).total(Some(50.0)).unwrap()).sum()
        };
        let cost_of = |nodes| cost(Reservation { nodes, ..offer.clone() });
        prop_assert!(options.iter().all(|option| (option.cost - cost_of(option.nodes)).abs() < 0.001));
        prop_assert!(options.contains(&cheapest) && (0..80).all(|nodes| cheapest.cost < cost_of(nodes) + 0.011));
        prop_assert!((saved.unwrap() - (cost(had) - cheapest.cost)).abs() < 0.001);
    }

    /// Each cluster has one pool: its size, its busy Nodes, and its owner.
    #[test]
    fn teams_and_shared_add_up_to_the_fleet_and_that_to_its_clusters_and_to_the_bill(
        clusters in prop::collection::vec((1..9usize, 0..9usize, prop::option::of(0..3u8)), 1..4),
        reservations in prop::collection::vec(reservation(), 1..4),
    ) {
        let (cover, month) = (Cover::new(reservations), Month::parse("2027-04", Basis::Calendar).unwrap());
        let (period, all) = (month.period(), clusters.iter().map(|(size, ..)| *size as i64).sum::<i64>());
        let lines = |(place, (size, busy, owner)): (usize, &(usize, usize, Option<u8>))| {
            let work = |node| Pod { team: Some(format!("team-{}", node % 3).as_str().into()), ..job("a") };
            let mut world = (0..*busy.min(size)).fold(World::new(*size, 0), |it, node| it.pod(node, work(node)));
            world.pool.team = owner.map(|team| format!("team-{team}"));
            world.prices.covers.insert(TYPE.into(), cover.clone());
            world.prices.fleet.insert(TYPE.into(), *size as i64);
            world.prices.elsewhere.insert(TYPE.into(), Some(all - *size as i64));
            world.prices.is_secondary = place > 0;
            let own = Rater::new(&world.catalog, &world.prices, &BTreeMap::new()).of_pool(&world.pool, &world.hosts);
            [own, unused_reservations(&world.prices)].concat()
        };
        let lines = Vec::from_iter(clusters.iter().enumerate().map(lines));
        let fleet = |by| {
            let part = |(place, lines): (usize, &Vec<Line>)| {
                usage_of(&place.to_string(), lines, by, period, period.seconds())
            };
            Usage::of_fleet(lines.iter().enumerate().map(part).collect(), period, by)
        };
        let cost = |by| fleet(by).rows.iter().map(|row| row.cost).sum::<f64>();
        prop_assert!(By::ALL.into_iter().all(|by| (cost(by) - cost(By::Cluster)).abs() < 0.001));
        let on_demand = World::new(1, 0).prices.get(TYPE, false).map(|price| price.hourly);
        let bill = cover.bill(all as f64).total(on_demand).unwrap() * 720.0;
        // A Node's rate is kept to a tenth of a cent.
        prop_assert!((cost(By::Cluster) - bill).abs() <= (all + 1) as f64 * 720.0 * 0.00051);

        let Statement { rows, total, caveats, .. } = Statement::of(month, &fleet(By::Team), period.to + DAY);
        prop_assert!((total.total as f64 - cost(By::Cluster)).abs() <= 0.501 && caveats.is_empty());
        prop_assert_eq!(rows.iter().map(|it| it.allocated + it.wasted + it.shared).sum::<i64>(), total.total);
        for row in rows {
            let misplaced = if row.team.starts_with("team") { row.shared } else { row.total - row.shared };
            prop_assert_eq!(misplaced, 0);
        }
    }
}
