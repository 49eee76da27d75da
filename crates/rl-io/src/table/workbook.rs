//! The sheets of an `.xlsx` workbook.

use std::path::Path;

use calamine::{Data, Reader, Xlsx, XlsxError};
use chrono::NaiveTime;

/// Each sheet's name, and its cells as comma-separated text. People lay a sheet out as they do such a file, with a title
/// or numbers typed as text, so the same rules read both. A number keeps all its bits, whatever its cell shows.
pub(crate) fn sheets(path: &Path) -> Result<Vec<(String, Vec<u8>)>, XlsxError> {
    let mut workbook: Xlsx<_> = calamine::open_workbook(path)?;
    let sheets = workbook.sheets_metadata().to_vec();
    let as_text = |name: String| {
        let mut cells = workbook.worksheet_cells_reader(&name)?;
        let mut rows = Vec::<Vec<String>>::new();
        while let Some(cell) = cells.next_cell()? {
            let text = spelt(&cell.get_value().clone().into());
            let (row, place) = cell.get_position();
            if !text.is_empty() {
                rows.resize(rows.len().max(row as usize + 1), Vec::new());
                let row = &mut rows[row as usize];
                row.resize(row.len().max(place as usize + 1), String::new());
                row[place as usize] = text;
            }
        }
        // A note in the margin must not make its row longer than the header.
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        let mut text = csv::Writer::from_writer(Vec::new());
        for mut row in rows {
            row.resize(width, String::new());
            text.write_record(row).map_err(std::io::Error::other)?;
        }
        Ok((name, text.into_inner().map_err(|error| error.into_error())?))
    };

    let worksheets = sheets.into_iter().filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    worksheets.map(|sheet| sheet.name).map(as_text).collect()
}

fn spelt(cell: &Data) -> String {
    match cell {
        Data::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        // A time of day alone is a fraction of a day, which puts rows in order too.
        Data::DateTime(time) if time.is_datetime() && time.as_f64() >= 1.0 => match time.as_datetime() {
            Some(time) if time.time() == NaiveTime::MIN => time.date().to_string(),
            Some(time) => time.to_string(),
            None => time.to_string(),
        },
        other => other.to_string(),
    }
}
