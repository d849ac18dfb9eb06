//! Size limits that apply to both records and curators' edits.

/// The maximum number of characters in a free-text field, such as an overview or a URL.
pub const MAX_TEXT_CHARS: usize = 50_000;
