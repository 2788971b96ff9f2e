//! Seeded trees of files that look like source code.

use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub struct Shape {
    pub files: usize,
    pub mean_bytes: usize,
    pub files_per_folder: usize,
    pub folders_per_folder: usize,
}

/// 8,000 files and 110 MB.
pub const USUAL: Shape = Shape {
    files: 8_000,
    mean_bytes: 13_750,
    files_per_folder: 10,
    folders_per_folder: 6,
};

impl Shape {
    pub fn file(&self, root: &Path, number: usize) -> PathBuf {
        let (mut folder, mut names) = (number / self.files_per_folder, Vec::new());
        while folder > 0 {
            names.push(format!("module_{}", (folder - 1) % self.folders_per_folder));
            folder = (folder - 1) / self.folders_per_folder;
        }
        root.join(names.iter().rev().collect::<PathBuf>())
            .join(format!("source_{number}.rs"))
    }

    pub fn build(&self, root: &Path) {
        let mut random = fastrand::Rng::with_seed(7);
        let words: Vec<String> = (0..4_000)
            .map(|_| {
                (0..random.usize(2..12))
                    .map(|_| random.lowercase())
                    .collect()
            })
            .collect();
        let text: String = (0..600_000)
            .flat_map(|at| {
                [
                    words[random.usize(..words.len())].as_str(),
                    if at % 8 == 7 { "\n" } else { " " },
                ]
            })
            .collect();
        for number in 0..self.files {
            let path = self.file(root, number);
            if number % self.files_per_folder == 0 {
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            }
            // Most files are small and a few are large, with the given mean.
            let size = (random.f64().powi(3) * 4.0 * self.mean_bytes as f64) as usize;
            let start = random.usize(..text.len() - size);
            std::fs::write(path, format!("// {number}\n{}", &text[start..start + size])).unwrap();
        }
    }
}

/// Bytes that neither repeat nor compress.
pub fn large_file(path: &Path, mebibytes: usize) {
    let (mut file, mut block) = (std::fs::File::create(path).unwrap(), vec![0; 1 << 20]);
    let mut random = fastrand::Rng::new();
    for _ in 0..mebibytes {
        random.fill(&mut block);
        file.write_all(&block).unwrap();
    }
}
