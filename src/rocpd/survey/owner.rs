//! Reads the process and host rows, and says which other rows belong to each process.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use crate::rocpd::layout::{Mismatch, Probe, Side, probe};
use crate::rocpd::schema::Schema;
use crate::rocpd::sqlite::{Database, Fields, quoted};
use crate::rocpd::table::{Table, optional, required, view_only};
use crate::rocpd::{extdata, lookups};
use crate::timeline::{Host, Process};

const PROCESSES: Table = Table {
    base: "rocpd_info_process",
    view: "processes",
    columns: &[
        required("pid"),
        optional("start"),
        optional("command"),
        optional("environment"),
        view_only("guid"),
    ],
};

/// The view `processes` joins these columns in.
const HOSTS: Table = Table {
    base: "rocpd_info_node",
    view: "processes",
    columns: &[
        optional("hostname"),
        optional("machine_id"),
        optional("system_name"),
        optional("release").in_view("system_release"),
        optional("hardware_name"),
    ],
};
const HOST_FACTS: [&str; 3] = ["operating_system", "kernel_release", "architecture"];

#[derive(Default)]
pub struct Owner {
    pub process: Process,
    pub guid: String,
    pub variables: BTreeMap<String, u64>,
    /// The columns by which other rows refer to it, with their values as SQL literals.
    key: Vec<(&'static str, String)>,
}

/// At least one: a recording whose process row was never written gets a placeholder.
pub fn owners(
    database: &Database,
    schema: &Schema,
    side: Side<'_>,
    variables: &[&str],
) -> Result<Vec<Owner>> {
    let Some(processes) = probe(database, schema, &PROCESSES, side)? else {
        bail!(Mismatch("it has no `processes`".into()));
    };
    let key_columns: &[_] = match side {
        Side::Base(_) => &[("pid", "id"), ("nid", "nid")],
        Side::Views => &[("guid", "guid"), ("nid", "nid"), ("pid", "pid")],
    };
    let key_columns: Vec<_> = key_columns.iter().filter(|(_, own)| has(&processes, own)).collect();
    let literals: String = key_columns.iter().map(|(_, own)| format!(", quote({})", quoted(own))).collect();
    let columns = format!("{}{literals}", processes.relation.columns);
    let mut owners = database.collect(&columns, &processes.relation.name, |mut fields| {
        let process = Process {
            pid: fields.integer().unwrap_or(0),
            start: fields.integer().and_then(|start| start.try_into().ok()).filter(|start| *start > 0),
            command: fields.string(),
            ..Process::default()
        };
        let variables = extdata::numeric_variables(fields.bytes(), variables);
        let guid = match side {
            Side::Base(suffix) => suffix.to_owned(),
            Side::Views => fields.string(),
        };
        let key = key_columns.iter().map(|(referring, _)| (*referring, fields.string())).collect();
        Ok(Owner { process, guid, variables, key })
    })?;
    // A repeated process row must not repeat the process's other rows.
    let mut keys = std::collections::BTreeSet::new();
    owners.retain(|owner| keys.insert(owner.key.clone()));
    if owners.is_empty() {
        owners.push(Owner::default());
    }

    let hosts = probe(database, schema, &HOSTS, side)?;
    for owner in &mut owners {
        owner.process.host.name = "unknown host".into();
        if let Some(hosts) = &hosts {
            let condition = match side {
                Side::Base(_) => {
                    owner.condition(|column| (column == "nid" && has(hosts, "id")).then_some("id"))
                }
                Side::Views => owner.condition(Some),
            };
            let found =
                database.collect(&hosts.relation.columns, &hosts.relation.source(condition), |fields| {
                    Ok(host(fields))
                })?;
            if let Some((host, facts)) = found.into_iter().next() {
                (owner.process.host, owner.process.host_facts) = (host, facts);
            }
        }
        if matches!(side, Side::Views) && owner.variables.is_empty() {
            owner.variables = variables_beside_views(database, schema, owner, variables)?;
        }
    }
    Ok(owners)
}

fn has(probe: &Probe, column: &str) -> bool {
    probe.present.iter().any(|present| present == column)
}

fn host(mut fields: Fields<'_>) -> (Host, Vec<(String, String)>) {
    let name = Some(fields.string()).filter(|name| !name.is_empty()).unwrap_or_else(|| "unknown host".into());
    let host = Host { name, machine_id: fields.string() };
    let facts = HOST_FACTS.map(|fact| (fact.to_owned(), fields.string()));
    (host, facts.into_iter().filter(|(_, value)| !value.is_empty()).collect())
}

/// `processes` leaves the environment out, and with it the rank.
fn variables_beside_views(
    database: &Database,
    schema: &Schema,
    owner: &Owner,
    variables: &[&str],
) -> Result<BTreeMap<String, u64>> {
    const ENVIRONMENTS: Table = Table { base: "", view: PROCESSES.base, columns: &[optional("environment")] };
    let Some(found) = probe(database, schema, &ENVIRONMENTS, Side::Views)? else {
        return Ok(BTreeMap::new());
    };
    let source = found.relation.source(owner.condition(|column| has(&found, column).then_some(column)));
    let decode = |mut fields: Fields<'_>| Ok(extdata::numeric_variables(fields.bytes(), variables));
    Ok(database.collect(&found.relation.columns, &source, decode)?.pop().unwrap_or_default())
}

impl Owner {
    /// The row value that `spell` makes of the key's columns, and the one that they must equal.
    fn comparison<'a>(&self, spell: impl Fn(&'static str) -> Option<&'a str>) -> Option<(String, String)> {
        let pairs = self.key.iter().filter_map(|(column, literal)| Some((spell(column)?, literal.as_str())));
        let (columns, literals): (Vec<_>, Vec<_>) = pairs.unzip();
        (!columns.is_empty())
            .then(|| (format!("({})", columns.join(", ")), format!("({})", literals.join(", "))))
    }

    fn condition<'a>(&self, spell: impl Fn(&'static str) -> Option<&'a str>) -> Option<String> {
        self.comparison(spell).map(|(columns, literals)| format!("{columns} IS {literals}"))
    }
}

/// The condition that picks the rows of `owners[position]`, if others have rows there too.
/// The first process also takes the timed rows that name none, so that no row is lost.
pub fn filter(
    owners: &[Owner],
    position: usize,
    is_timed: bool,
    probe: &Probe,
    side: Side<'_>,
) -> Option<String> {
    if owners.len() == 1 {
        return None;
    }
    let through_track = match side {
        Side::Base(suffix) if has(probe, "track_id") => Some(format!(
            "(SELECT pid FROM {} WHERE id = track_id)",
            quoted(&format!("{}{suffix}", lookups::TRACKS.base))
        )),
        _ => None,
    };
    let spell = |column: &'static str| match (side, column) {
        (Side::Base(_), _) if !is_timed => None,
        (Side::Base(_), "pid") if through_track.is_some() => through_track.as_deref(),
        (Side::Base(_), "nid") => None,
        // Agents belong to a host, whichever process recorded them.
        (Side::Views, "pid") if !is_timed => None,
        _ => has(probe, column).then_some(column),
    };
    match (is_timed, position) {
        (false, _) => owners[position].condition(spell),
        (true, 0) => {
            let (columns, own) = owners[0].comparison(spell)?;
            let others: Vec<_> =
                owners.iter().filter_map(|owner| owner.comparison(spell)).map(|other| other.1).collect();
            Some(format!("({columns} IS {own} OR ({columns} IN (VALUES {})) IS NOT 1)", others.join(", ")))
        }
        // Where the columns cannot tell two processes apart, the earlier has the rows.
        (true, _) => {
            let own = owners[position].condition(spell);
            own.filter(|own| {
                owners[..position].iter().all(|earlier| earlier.condition(spell).as_ref() != Some(own))
            })
            .or(Some("0".into()))
        }
    }
}
