/// Disjoint sets of indexes. The root of a set is its smallest member, so it does not depend on the order of unions.
pub struct UnionFind(Vec<u32>);

impl UnionFind {
    pub fn new(size: usize) -> Self {
        Self((0..size as u32).collect())
    }

    pub fn find_root(&mut self, mut index: u32) -> u32 {
        while self.0[index as usize] != index {
            let grandparent = self.0[self.0[index as usize] as usize];
            self.0[index as usize] = grandparent;
            index = grandparent;
        }
        index
    }

    pub fn merge_sets(&mut self, a: u32, b: u32) {
        let (a, b) = (self.find_root(a), self.find_root(b));
        self.0[a.max(b) as usize] = a.min(b);
    }
}
