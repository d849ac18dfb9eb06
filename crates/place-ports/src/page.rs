//! Offset pagination.

#[derive(Clone, Copy, Debug)]
pub struct PageRequest {
    pub number: u32,
    pub size: u32,
}

impl PageRequest {
    pub fn get_offset(self) -> i64 {
        i64::from(self.number) * i64::from(self.size)
    }
}

#[derive(Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub total: u64,
}
