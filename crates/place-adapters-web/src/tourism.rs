//! The campsite and pet travel lists of the Korea Tourism Organization.

use std::time::Duration;

use async_trait::async_trait;
use place_domain::rows::SourceRow;
use place_domain::{Record, Source};
use place_formats::{ReadOptions, read_items};
use place_ports::{ApiError, ROWS_PER_PAGE, RowDetails, SourceApiConfig, SourcePage, SourceProvider};
use serde_json::{Value, json};

use crate::data_portal::{DataPortal, get_text};

const TIMEOUT: Duration = Duration::from_secs(60);

pub struct TourismList {
    portal: DataPortal,
    operation: &'static str,
    options: ReadOptions,
    config: SourceApiConfig,
}

impl TourismList {
    pub fn from_gocamping(portal: DataPortal, daily_calls: u32) -> Self {
        Self::new(portal, "GoCamping/basedList", Source::GOCAMPING, daily_calls, false)
    }

    pub fn from_pet_tour(portal: DataPortal, daily_calls: u32, all_rows: bool) -> Self {
        Self::new(portal, "KorPetTourService2/petTourSyncList2", Source::PET_TOUR, daily_calls, all_rows)
    }

    fn new(portal: DataPortal, operation: &'static str, source: Source, daily_calls: u32, all_rows: bool) -> Self {
        let config = SourceApiConfig {
            has_details: source == Source::PET_TOUR,
            source: source.clone(),
            daily_call_limit: Some(daily_calls),
            max_concurrent_calls: 1,
            covers_id: |_| true,
        };
        Self {
            portal,
            operation,
            options: ReadOptions { source: Some(source), all_rows, ..ReadOptions::default() },
            config,
        }
    }

    fn parse_items(&self, items: &[String]) -> Result<Vec<SourceRow<Record>>, ApiError> {
        let items: Vec<&str> = items.iter().map(String::as_str).collect();
        read_items(&items, &self.options).map_err(|error| ApiError::Permanent(error.to_string()))
    }
}

#[async_trait]
impl SourceProvider for TourismList {
    fn get_config(&self) -> SourceApiConfig {
        self.config.clone()
    }

    async fn fetch_page(&self, page_index: u64) -> Result<SourcePage, ApiError> {
        let paging = [("pageNo", &*(page_index + 1).to_string()), ("numOfRows", &*ROWS_PER_PAGE.to_string())];
        let page = self.portal.call_operation(self.operation, &paging, TIMEOUT).await?;
        let items: Vec<String> = page.items.iter().map(Value::to_string).collect();
        Ok(SourcePage { total_row_count: page.total_count, rows: self.parse_items(&items)?, items })
    }

    async fn fetch_details(&self, item: &str) -> Result<RowDetails, ApiError> {
        let list_item: Value = serde_json::from_str(item).unwrap_or_default();
        let [id, content_type] =
            ["contentid", "contenttypeid"].map(|key| get_text(&list_item[key]).unwrap_or_default());
        let parameters = [("contentId", &*id), ("contentTypeId", &*content_type)];
        // If several parts have a key, the first non-empty value is used.
        let mut parts = json!({ "list": list_item });
        for (operation, parameter_count) in [("detailCommon2", 1), ("detailIntro2", 2), ("detailPetTour2", 1)] {
            if parameters[..parameter_count].iter().all(|(_, value)| !value.is_empty()) {
                let page = self
                    .portal
                    .call_operation(&format!("KorPetTourService2/{operation}"), &parameters[..parameter_count], TIMEOUT)
                    .await?;
                parts[operation] = page.items.into_iter().next().unwrap_or_default();
            }
        }
        let row = self.parse_items(&[parts.to_string()])?.pop();
        let row = row.ok_or_else(|| ApiError::Transient(format!("cannot parse the details of content id {id}")))?;
        Ok(RowDetails { row, is_complete: parts["detailCommon2"].is_object() })
    }
}
