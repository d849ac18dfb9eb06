//! A layout applied to one header: which cells hold which column.

use place_domain::versioning::RecordFields;

use super::ReadOptions;
use super::layout::{BUILT_IN_LAYOUTS, COLUMN_COUNT, Column, Layout, normalize_header};

pub struct Binding<'a> {
    pub layout: &'a Layout,
    pub options: &'a ReadOptions,
    /// For each column of the layout, the cells that may hold it, with their header names.
    pub cells: [Vec<(usize, &'a str)>; COLUMN_COUNT],
    /// The fields for which the header has a column. A row replaces no others.
    pub fields: RecordFields,
}

impl<'a> Binding<'a> {
    /// Binds the user's mapping, or without one the first built-in layout, if the header has its required columns.
    pub fn detect_layout(header: &[String], options: &'a ReadOptions) -> Option<Self> {
        let keys: Vec<String> = header.iter().map(|name| normalize_header(name)).collect();
        let layouts = options.layout.as_ref().map_or(&BUILT_IN_LAYOUTS[..], std::slice::from_ref);
        let mut bindings = layouts.iter().map(|layout| Self::new(layout, &keys, options));
        bindings.find(|binding| binding.layout.get_required_columns().iter().all(|column| binding.has_column(*column)))
    }

    /// Binds `layout` to `keys`, which are the header's names after [`normalize_header`].
    pub fn new(layout: &'a Layout, keys: &[String], options: &'a ReadOptions) -> Self {
        let mut cells: [Vec<_>; COLUMN_COUNT] = std::array::from_fn(|_| Vec::new());
        for (column, names) in &layout.columns {
            let find_cell =
                |name: &'a String| Some((keys.iter().position(|key| *key == normalize_header(name))?, name.as_str()));
            cells[*column as usize] = names.as_slice().iter().filter_map(find_cell).collect();
        }
        let is_present = |column: &&Column| {
            cells[**column as usize].iter().any(|(_, name)| !layout.fallback_names.iter().any(|other| other == name))
        };
        let column_fields: RecordFields =
            layout.columns.keys().filter(is_present).map(|column| layout.get_fields(*column)).collect();
        let fields = column_fields | RecordFields::LISTING | RecordFields::PRECEDENCE;
        Self { layout, options, cells, fields }
    }

    /// Binds the layout to a header of all its column names, and returns that header too. JSON items vary in keys.
    pub fn bind_all_names(&self) -> (Self, Vec<String>) {
        let keys: Vec<String> = self
            .layout
            .columns
            .values()
            .flat_map(|names| names.as_slice())
            .map(|name| normalize_header(name))
            .collect();
        (Self::new(self.layout, &keys, self.options), keys)
    }

    /// Returns the names of each column that the layout has and the header lacks.
    pub fn find_missing_columns(&self) -> impl Iterator<Item = &'a [String]> {
        self.layout.columns.iter().filter(|(column, _)| !self.has_column(**column)).map(|(_, names)| names.as_slice())
    }

    /// Returns a column that the user's mapping names but the header lacks, which is most likely a typo.
    pub fn find_missing_user_column(&self) -> Option<&'a [String]> {
        self.find_missing_columns().next().filter(|_| self.options.layout.is_some())
    }

    pub fn has_column(&self, column: Column) -> bool {
        !self.cells[column as usize].is_empty()
    }
}
