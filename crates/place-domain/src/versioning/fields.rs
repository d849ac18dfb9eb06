//! The parts of a [`Record`] that a source can replace independently.

use crate::Record;

bitflags::bitflags! {
    /// A set of a record's fields. The bit positions are stored, so new fields go at the end.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(from = "u32", into = "u32"))]
    pub struct RecordFields: u32 {
        /// [`Record::name`].
        const NAME = 1;
        /// Whether the source lists the record: the inverse of [`Record::withdrawn`].
        const LISTING = 1 << 1;
        /// [`Record::address_road`].
        const ADDRESS_ROAD = 1 << 2;
        /// [`Record::address_jibun`].
        const ADDRESS_JIBUN = 1 << 3;
        /// [`Record::sido_name`].
        const PROVINCE = 1 << 4;
        /// [`Record::position`].
        const POSITION = 1 << 5;
        /// [`Record::lcls1`].
        const LCLS1 = 1 << 6;
        /// [`Record::lcls2`].
        const LCLS2 = 1 << 7;
        /// [`Record::lcls3`].
        const LCLS3 = 1 << 8;
        /// [`Record::tel`].
        const TEL = 1 << 9;
        /// [`Record::status`].
        const STATUS = 1 << 10;
        /// [`Record::modified_at`].
        const MODIFIED_AT = 1 << 11;
        /// [`Record::permitted_on`].
        const PERMITTED_ON = 1 << 12;
        /// [`Record::closed_on`].
        const CLOSED_ON = 1 << 13;
        /// [`crate::Details::homepage`].
        const HOMEPAGE = 1 << 14;
        /// [`crate::Details::reservation_url`].
        const RESERVATION_URL = 1 << 15;
        /// [`crate::Details::image_url`].
        const IMAGE_URL = 1 << 16;
        /// [`crate::Details::image_licence`].
        const IMAGE_LICENCE = 1 << 17;
        /// [`crate::Details::overview`].
        const OVERVIEW = 1 << 18;
        /// [`crate::Details::business_hours`].
        const BUSINESS_HOURS = 1 << 19;
        /// [`crate::Details::closed_days`].
        const CLOSED_DAYS = 1 << 20;
        /// [`crate::Details::data_base_date`].
        const DATA_BASE_DATE = 1 << 21;
        /// [`crate::Details::parking`].
        const PARKING = 1 << 22;
        /// [`crate::Details::amenities`].
        const AMENITIES = 1 << 23;
        /// [`crate::Details::nearby_facilities`].
        const NEARBY_FACILITIES = 1 << 24;
        /// [`crate::Details::reservation_methods`].
        const RESERVATION_METHODS = 1 << 25;
        /// [`crate::Details::pet_admission`].
        const PET_ADMISSION = 1 << 26;
        /// [`crate::Details::category`].
        const CATEGORY = 1 << 27;
        /// [`crate::Details::precedence`].
        const PRECEDENCE = 1 << 28;
    }
}

impl RecordFields {
    /// Returns the fields that have a value in `record`. The name and the listing always do.
    pub fn find_filled(record: &Record) -> Self {
        let details = record.get_details();
        let mut fields = Self::NAME | Self::LISTING;
        fields.set(Self::ADDRESS_ROAD, record.address_road.is_some());
        fields.set(Self::ADDRESS_JIBUN, record.address_jibun.is_some());
        fields.set(Self::PROVINCE, record.sido_name.is_some());
        fields.set(Self::POSITION, record.position.is_some());
        fields.set(Self::LCLS1, record.lcls1.is_some());
        fields.set(Self::LCLS2, record.lcls2.is_some());
        fields.set(Self::LCLS3, record.lcls3.is_some());
        fields.set(Self::TEL, record.tel.is_some());
        fields.set(Self::STATUS, record.status.is_some());
        fields.set(Self::MODIFIED_AT, record.modified_at.is_some());
        fields.set(Self::PERMITTED_ON, record.permitted_on.is_some());
        fields.set(Self::CLOSED_ON, record.closed_on.is_some());
        fields.set(Self::HOMEPAGE, details.homepage.is_some());
        fields.set(Self::RESERVATION_URL, details.reservation_url.is_some());
        fields.set(Self::IMAGE_URL, details.image_url.is_some());
        fields.set(Self::IMAGE_LICENCE, details.image_licence.is_some());
        fields.set(Self::OVERVIEW, details.overview.is_some());
        fields.set(Self::BUSINESS_HOURS, details.business_hours.is_some());
        fields.set(Self::CLOSED_DAYS, details.closed_days.is_some());
        fields.set(Self::DATA_BASE_DATE, details.data_base_date.is_some());
        fields.set(Self::PARKING, details.parking.is_some());
        fields.set(Self::AMENITIES, details.amenities.is_some());
        fields.set(Self::NEARBY_FACILITIES, details.nearby_facilities.is_some());
        fields.set(Self::RESERVATION_METHODS, details.reservation_methods.is_some());
        fields.set(Self::PET_ADMISSION, details.pet_admission.is_some());
        fields.set(Self::CATEGORY, details.category.is_some());
        fields.set(Self::PRECEDENCE, details.precedence.is_some());
        fields
    }

    /// Copies these fields from `source` to `target`.
    pub(crate) fn copy_values(self, source: &Record, target: &mut Record) {
        self.copy_value(Self::NAME, &source.name, &mut target.name);
        self.copy_value(Self::LISTING, &source.withdrawn, &mut target.withdrawn);
        self.copy_value(Self::ADDRESS_ROAD, &source.address_road, &mut target.address_road);
        self.copy_value(Self::ADDRESS_JIBUN, &source.address_jibun, &mut target.address_jibun);
        self.copy_value(Self::PROVINCE, &source.sido_name, &mut target.sido_name);
        self.copy_value(Self::POSITION, &source.position, &mut target.position);
        self.copy_value(Self::LCLS1, &source.lcls1, &mut target.lcls1);
        self.copy_value(Self::LCLS2, &source.lcls2, &mut target.lcls2);
        self.copy_value(Self::LCLS3, &source.lcls3, &mut target.lcls3);
        self.copy_value(Self::TEL, &source.tel, &mut target.tel);
        self.copy_value(Self::STATUS, &source.status, &mut target.status);
        self.copy_value(Self::MODIFIED_AT, &source.modified_at, &mut target.modified_at);
        self.copy_value(Self::PERMITTED_ON, &source.permitted_on, &mut target.permitted_on);
        self.copy_value(Self::CLOSED_ON, &source.closed_on, &mut target.closed_on);
        let source = source.get_details();
        target.edit_details(|target| {
            self.copy_value(Self::HOMEPAGE, &source.homepage, &mut target.homepage);
            self.copy_value(Self::RESERVATION_URL, &source.reservation_url, &mut target.reservation_url);
            self.copy_value(Self::IMAGE_URL, &source.image_url, &mut target.image_url);
            self.copy_value(Self::IMAGE_LICENCE, &source.image_licence, &mut target.image_licence);
            self.copy_value(Self::OVERVIEW, &source.overview, &mut target.overview);
            self.copy_value(Self::BUSINESS_HOURS, &source.business_hours, &mut target.business_hours);
            self.copy_value(Self::CLOSED_DAYS, &source.closed_days, &mut target.closed_days);
            self.copy_value(Self::DATA_BASE_DATE, &source.data_base_date, &mut target.data_base_date);
            self.copy_value(Self::PARKING, &source.parking, &mut target.parking);
            self.copy_value(Self::AMENITIES, &source.amenities, &mut target.amenities);
            self.copy_value(Self::NEARBY_FACILITIES, &source.nearby_facilities, &mut target.nearby_facilities);
            self.copy_value(Self::RESERVATION_METHODS, &source.reservation_methods, &mut target.reservation_methods);
            self.copy_value(Self::PET_ADMISSION, &source.pet_admission, &mut target.pet_admission);
            self.copy_value(Self::CATEGORY, &source.category, &mut target.category);
            self.copy_value(Self::PRECEDENCE, &source.precedence, &mut target.precedence);
        });
    }

    fn copy_value<T: Clone>(self, field: Self, source: &T, target: &mut T) {
        if self.contains(field) {
            target.clone_from(source);
        }
    }
}

impl From<u32> for RecordFields {
    fn from(bits: u32) -> Self {
        Self::from_bits_retain(bits)
    }
}

impl From<RecordFields> for u32 {
    fn from(fields: RecordFields) -> Self {
        fields.bits()
    }
}
