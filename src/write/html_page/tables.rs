//! The page's tables.

use anyhow::Result;

use crate::analysis::{Excerpt, Overview};
use crate::api::{Cell, Sheet, SummaryTable};
use crate::model::naming::{short_kernel_names, user_code_name};
use crate::support::statistics::median;
use crate::support::text::{counted, escaped, printable};

const MOST_NAME_ROWS: usize = 100;
/// A longer text is folded under a short form.
const LONGEST_UNFOLDED: usize = 90;
const TIME_UNITS: [(&str, f64); 4] = [("s", 1e9), ("ms", 1e6), ("us", 1e3), ("ns", 1.0)];
const SIZE_UNITS: [(&str, f64); 4] = [("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 1.0)];
const RATE_UNITS: [(&str, f64); 2] = [("GB/s", 1e9), ("MB/s", 1e6)];

pub struct ShownTable {
    pub name: &'static str,
    pub title: &'static str,
    /// Each column's title, and whether the column holds text.
    pub columns: Vec<(String, bool)>,
    pub rows: Vec<Vec<ShownCell>>,
    pub remark: Option<String>,
}

pub struct ShownCell {
    pub text: String,
    /// The whole text, if `text` is a short form.
    pub whole: Option<String>,
    /// The number by which the cell is sorted.
    pub number: Option<f32>,
}

pub fn tables(overview: &Overview) -> Result<Vec<ShownTable>> {
    let wanted = [
        ("Runs", SummaryTable::Runs, MOST_NAME_ROWS),
        ("Comparison", SummaryTable::Comparison, MOST_NAME_ROWS),
        ("Groups", SummaryTable::Groups, MOST_NAME_ROWS),
        ("GPUs", SummaryTable::Gpus, usize::MAX),
        ("MPI", SummaryTable::Mpi, usize::MAX),
        ("Messages", SummaryTable::Messages, MOST_NAME_ROWS),
        ("Kernels", SummaryTable::Kernels, MOST_NAME_ROWS),
        ("Ranges", SummaryTable::Ranges, MOST_NAME_ROWS),
        ("Calls", SummaryTable::Calls, MOST_NAME_ROWS),
        ("Copies", SummaryTable::Copies, MOST_NAME_ROWS),
    ];
    let mut tables = Vec::new();
    for (title, table, most) in wanted {
        let least_rows = if matches!(table, SummaryTable::Runs | SummaryTable::Groups) { 2 } else { 1 };
        let table = table.sheet(overview)?;
        if table.len >= least_rows {
            tables.push(shown_table(title, &table, most)?);
        }
    }
    Ok(tables)
}

fn shown_table(title: &'static str, table: &Sheet<'_>, most: usize) -> Result<ShownTable> {
    let excerpt = Excerpt::of(table, |row| row < most)?;
    let mut rows = Vec::from_iter((0..excerpt.rows).map(|_| Vec::new()));
    let mut columns = Vec::new();
    // A row of the comparison is read across, so all its times have the unit of the base.
    let of_base =
        excerpt.columns.iter().find(|column| column.title == "base").and_then(|base| unit_of(&base.cells));
    for column in &excerpt.columns {
        let (title, cells, is_text) = (column.title, &column.cells, column.is_text());
        let unit = unit_of(cells).map(|unit| of_base.unwrap_or(unit));
        columns.push((unit.map_or(title.to_string(), |(unit, _)| format!("{title} ({unit})")), is_text));
        let shown =
            if is_text { texts(cells) } else { cells.iter().map(|cell| number(cell, unit)).collect() };
        rows.iter_mut().zip(shown).for_each(|(row, cell)| row.push(cell));
    }
    let remark = (table.len > most).then(|| {
        let all = counted(table.len as u64, "row", "rows");
        format!(
            "These are the first {most} of {all}. --summary {} --summary-format csv gives all.",
            table.name
        )
    });
    Ok(ShownTable { name: table.name, title, columns, rows, remark })
}

/// Chooses one unit for the whole column, so that its numbers can be compared at a glance.
fn unit_of(cells: &[Cell]) -> Option<(&'static str, f64)> {
    let units: &[_] = match cells.iter().find(|cell| !matches!(cell, Cell::Missing))? {
        Cell::Nanoseconds(_) | Cell::Statistic(_) | Cell::Estimate(..) | Cell::Change(_) => &TIME_UNITS,
        Cell::Bytes(_) => &SIZE_UNITS,
        Cell::BytesPerSecond(_) => &RATE_UNITS,
        _ => return None,
    };
    let sizes = || cells.iter().filter_map(|cell| cell.number()).map(f64::abs).filter(|size| *size > 0.0);
    let usual = median(sizes()).max(sizes().fold(0.0, f64::max) / 1000.0);
    units.iter().find(|(_, scale)| usual >= *scale).or(units.last()).copied()
}

fn number(cell: &Cell, unit: Option<(&str, f64)>) -> ShownCell {
    let text = match (cell, cell.number().zip(unit)) {
        (Cell::Change(_), Some((number, (_, scale)))) => format!("{:+.2}", number / scale),
        (Cell::Estimate(_, false), Some((number, (_, scale)))) => format!("~{:.2}", number / scale),
        (_, Some((number, (_, scale)))) => format!("{:.2}", number / scale),
        (_, None) => cell.shown(),
    };
    ShownCell { text, whole: None, number: cell.number().map(|number| number as f32) }
}

fn texts(cells: &[Cell]) -> Vec<ShownCell> {
    let whole = Vec::from_iter(cells.iter().map(|cell| cell.shown()));
    let short = short_kernel_names(&Vec::from_iter(whole.iter().map(String::as_str)));
    let cell = |(whole, short): (&String, String)| match whole.len() > LONGEST_UNFOLDED
        || user_code_name(whole).is_some()
    {
        true => ShownCell { text: printable(&short), whole: Some(escaped(whole)), number: None },
        false => ShownCell { text: escaped(whole), whole: None, number: None },
    };
    whole.iter().zip(short).map(cell).collect()
}
