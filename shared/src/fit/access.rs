//! Whether a Pod can run on a Node, however full that is.

use super::capacity::{Capacity, Occupant, Question, request, resources_of};
use crate::{
    cks::{self, label},
    model::{Doubt, Group, HIDDEN, HOLD_KEY, NODE_NAME, PodTerm, Shape, Taint},
};

/// The first test that a Node fails, in the order in which they are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    OtherLabels,
    /// It lacks the label that the run's shape goes by.
    NoDomain,
    Tainted,
    /// Even empty, it offers too little.
    TooSmall,
    OutOfService,
    /// A Pod affinity or anti-affinity rules it out.
    WrongNeighbours,
    /// It is cordoned, and the Pod tolerates that.
    ToleratedCordon,
    UnclearNeighbours,
    Open,
}

impl Access {
    pub fn may_be_open(self) -> bool {
        self >= Self::ToleratedCordon
    }
}

/// One group's constraints, held against the Nodes and the Pods on them.
pub(super) struct Options {
    pub access: Vec<Access>,
    /// With what its Pod affinity comes to.
    pub shape: Shape,
    /// For each group of the run, itself too: whether their Pods cannot share a Node.
    pub shuns: Vec<bool>,
    pub doubt: Option<Doubt>,
}

/// Kubernetes, CKS and Pooldeck put these on a Node while it is out of service.
fn is_passing(taint: &Taint) -> bool {
    taint.key.starts_with("node.kubernetes.io/")
        || cks::OWN_TAINTS[2..4].contains(&&*taint.key)
        || taint.key == HOLD_KEY
}

impl Capacity<'_> {
    pub(super) fn options(&self, question: Question, group: &Group) -> Options {
        let constraints = &group.constraints;
        let mut options = Options {
            access: self.by_selector(group),
            shape: constraints.shape.clone(),
            shuns: vec![false; question.groups.len()],
            doubt: constraints.doubt,
        };
        if options.shape.slices.take_if(|(size, _)| group.pods % *size != 0).is_some() {
            options.doubt = Some(Doubt::Slices);
        }
        self.apply_neighbours(question, group, &mut options);
        let Options { access, shape, .. } = &mut options;
        for key in shape.within.iter().chain(shape.slices.iter().map(|(_, key)| key)) {
            let domains = self.label(key);
            limit(access, Access::NoDomain, |node| domains.at(node).is_none());
        }
        let by_taints = Vec::from_iter(self.taints.values.iter().map(|taints| {
            let blocking = taints.iter().filter(|taint| !constraints.tolerates(taint));
            let access =
                |taint| if is_passing(taint) { Access::OutOfService } else { Access::Tainted };
            blocking.map(access).min().unwrap_or(Access::Open)
        }));
        let (tolerates_cordon, tolerates_hold) =
            (constraints.tolerates_cordon(), constraints.tolerates_hold());
        for (place, access) in access.iter_mut().enumerate() {
            *access = (*access).min(by_taints[self.taints.of_node[place]]);
            if !self.in_service[place] {
                let node = &self.hosts[place].node;
                let is_tolerated = if node.cordoned {
                    tolerates_cordon
                } else {
                    tolerates_hold && node.hold.is_some()
                };
                let is_tolerated = is_tolerated && node.is_ready();
                let out = if is_tolerated { Access::ToleratedCordon } else { Access::OutOfService };
                *access = (*access).min(out);
            }
        }
        for resource in resources_of(std::slice::from_ref(group)) {
            let wanted = request(group.requests, constraints, resource);
            if wanted > 0 {
                let stock = self.stock(resource);
                limit(access, Access::TooSmall, |node| stock.most[node] < wanted);
            }
        }
        question.without.iter().for_each(|node| access[*node] = Access::OtherLabels);
        options
    }

    fn by_selector(&self, group: &Group) -> Vec<Access> {
        let mut any = vec![Access::OtherLabels; self.hosts.len()];
        for term in &group.constraints.nodes.0 {
            let mut all = vec![Access::Open; self.hosts.len()];
            for requirement in term {
                let column = self.label(&requirement.key);
                let is_met =
                    Vec::from_iter(column.values.iter().map(|it| requirement.accepts(*it)));
                limit(&mut all, Access::OtherLabels, |node| !is_met[column.of_node[node]]);
            }
            any.iter_mut().zip(all).for_each(|(any, all)| *any = all.max(*any));
        }
        any
    }

    fn apply_neighbours(&self, question: Question, group: &Group, options: &mut Options) {
        let constraints = &group.constraints;
        self.keep_from_repellers(question, group, options);
        for (other, shuns) in question.groups.iter().zip(&mut options.shuns) {
            let own = constraints.anti_affinity.iter().map(|term| (term, other));
            let theirs = other.constraints.anti_affinity.iter().map(|term| (term, group));
            for (term, target) in own.chain(theirs) {
                match target.is_selected(&term.selector) {
                    Some(false) => {}
                    Some(true) if term.key == label::HOSTNAME && !term.is_wide => *shuns = true,
                    _ => _ = options.doubt.get_or_insert(Doubt::Affinity),
                }
            }
        }
        let mut terms = constraints.affinity.iter().chain(&constraints.anti_affinity);
        if terms.any(|term| term.is_wide || group.namespace == HIDDEN) {
            options.doubt.get_or_insert(Doubt::Affinity);
            return;
        }
        for term in &constraints.anti_affinity {
            let near = self.near(&term.key, self.selected(question, group, term));
            limit(&mut options.access, Access::WrongNeighbours, |node| near[node]);
        }
        match &constraints.affinity[..] {
            [] => {}
            [term] if options.shape.within.is_none() => {
                self.apply_affinity(question, group, term, options)
            }
            _ => _ = options.doubt.get_or_insert(Doubt::Affinity),
        }
    }

    /// A Pod's anti-affinity also keeps those away that come later.
    fn keep_from_repellers(&self, question: Question, group: &Group, options: &mut Options) {
        let mut kept_from = std::collections::BTreeMap::<_, Vec<usize>>::new();
        for repeller in self.repellers.iter().filter(|it| !question.lacks(it)) {
            for term in &repeller.pod.constraints.anti_affinity {
                let is_in_reach = term.is_wide || repeller.pod.namespace == group.namespace;
                let access = match is_in_reach.then(|| group.is_selected(&term.selector)) {
                    None | Some(Some(false)) => continue,
                    Some(Some(true)) if !term.is_wide && group.namespace != HIDDEN => {
                        Access::WrongNeighbours
                    }
                    _ => Access::UnclearNeighbours,
                };
                kept_from.entry((&term.key, access)).or_default().push(repeller.node);
            }
        }
        for ((key, access), nodes) in kept_from {
            let near = self.near(key, nodes);
            limit(&mut options.access, access, |node| near[node]);
        }
    }

    /// The scheduler puts a Pod beside one that its term selects. If there is none yet, a Pod that
    /// selects itself may go anywhere, and the rest follow it.
    fn apply_affinity(
        &self,
        question: Question,
        group: &Group,
        term: &PodTerm,
        options: &mut Options,
    ) {
        let is_alike = |other: &&Group| other.constraints.affinity == group.constraints.affinity;
        let (alike, others): (Vec<&Group>, Vec<&Group>) =
            question.groups.iter().partition(is_alike);
        let selected = |other: &&Group| other.is_selected(&term.selector);
        if others.iter().any(|it| selected(it) != Some(false))
            || alike.iter().any(|it| selected(it).is_none())
        {
            options.doubt.get_or_insert(Doubt::Affinity);
            return;
        }
        let near = self.near(&term.key, self.selected(question, group, term));
        if near.contains(&true) || alike.iter().all(|other| selected(other) == Some(false)) {
            limit(&mut options.access, Access::WrongNeighbours, |node| !near[node]);
        } else {
            options.shape.within = Some(term.key.as_str().into());
            options.shape.set = format!("{:?}", term.selector).as_str().into();
        }
    }

    /// The Nodes of the Pods that the term selects.
    fn selected(&self, question: Question, group: &Group, term: &PodTerm) -> Vec<usize> {
        let is_selected = |alike: &&Vec<Occupant>| {
            let pod = alike[0].pod;
            pod.namespace == group.namespace
                && term.selector.iter().all(|it| it.is_met(|key| pod.label(key)))
        };
        let pods = self.by_labels().iter().filter(is_selected).flatten();
        pods.filter(|it| !question.lacks(it)).map(|it| it.node).collect()
    }

    /// For each Node, whether it has the same value of the label as one of these.
    fn near(&self, key: &str, nodes: Vec<usize>) -> Vec<bool> {
        let domains = self.label(if key == label::HOSTNAME { NODE_NAME } else { key });
        let mut is_taken = vec![false; domains.values.len()];
        for node in nodes {
            is_taken[domains.of_node[node]] = domains.at(node).is_some();
        }
        domains.of_node.iter().map(|domain| is_taken[*domain]).collect()
    }
}

fn limit(all: &mut [Access], to: Access, applies: impl Fn(usize) -> bool) {
    for (node, access) in all.iter_mut().enumerate() {
        if *access > to && applies(node) {
            *access = to;
        }
    }
}
