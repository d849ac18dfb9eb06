//! The guide's page parameters. Unlike the registry's, they reject invalid values.

use std::num::NonZeroU32;

use place_ports::PageRequest;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::error::{ApiError, ApiResult};
use crate::input::Parameter;

const MAX_PAGE_SIZE: u32 = 100;
const MAX_PAGE_OFFSET: i64 = 100_000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ListPageParameters {
    /// From 0.
    #[param(value_type = Option<u32>)]
    page: Parameter,
    /// 10 by default, and at most 100.
    #[param(value_type = Option<u32>)]
    size: Parameter,
}

impl ListPageParameters {
    const DEFAULT_SIZE: u32 = 10;

    pub fn parse_page(&self) -> ApiResult<PageRequest> {
        parse_page(&self.page, &self.size, Self::DEFAULT_SIZE)
    }

    /// Returns `None` if neither parameter is present, which requests the whole list.
    pub fn parse_optional_page(&self) -> ApiResult<Option<PageRequest>> {
        (self.page.is_present() || self.size.is_present()).then(|| self.parse_page()).transpose()
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
pub struct RoomPageParameters {
    /// From 0.
    #[param(value_type = Option<u32>)]
    page: Parameter,
    /// 20 by default, and at most 100.
    #[param(value_type = Option<u32>)]
    page_size: Parameter,
}

impl RoomPageParameters {
    const DEFAULT_SIZE: u32 = 20;

    pub fn parse_page(&self) -> ApiResult<PageRequest> {
        parse_page(&self.page, &self.page_size, Self::DEFAULT_SIZE)
    }

    /// Returns `None` if neither parameter is present, which requests the whole list.
    pub fn parse_optional_page(&self) -> ApiResult<Option<PageRequest>> {
        (self.page.is_present() || self.page_size.is_present()).then(|| self.parse_page()).transpose()
    }
}

fn parse_page(number: &Parameter, size: &Parameter, default_size: u32) -> ApiResult<PageRequest> {
    let size = size.parse_optional::<NonZeroU32>()?.map_or(default_size, u32::from).min(MAX_PAGE_SIZE);
    let page = PageRequest { number: number.parse_optional()?.unwrap_or(0), size };
    if page.get_offset() > MAX_PAGE_OFFSET {
        return Err(ApiError::invalid_field(
            number.get_name(),
            format!("{MAX_PAGE_OFFSET}번째 항목까지만 넘길 수 있습니다."),
        ));
    }
    Ok(page)
}

/// Skips the items before `page`.
pub fn skip_to_page<T>(items: impl IntoIterator<Item = T>, page: Option<PageRequest>) -> impl Iterator<Item = T> {
    items.into_iter().skip(page.map_or(0, |page| page.get_offset() as usize))
}
