//! Numbers as remarks write them.

/// `4,096`
pub(super) fn grouped(number: u64) -> String {
    match (number / 1000, number % 1000) {
        (0, units) => units.to_string(),
        (thousands, units) => format!("{},{units:03}", grouped(thousands)),
    }
}

/// `1 run`, `1,024 runs`
pub(super) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// A mean to one decimal, which is left out if it is 0.
pub(super) fn mean(total: u64, count: u64) -> String {
    let text = format!("{:.1}", total as f64 / count as f64);
    text.strip_suffix(".0").unwrap_or(&text).to_owned()
}

/// `96 bytes`, `7.8 KiB`, `50 MiB`
pub(super) fn size(bytes: u64) -> String {
    let units = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    let fitting = units.into_iter().find(|&(_, unit)| bytes >= unit);
    fitting.map_or_else(|| counted(bytes, "byte"), |(name, unit)| format!("{} {name}", mean(bytes, unit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_in_prose() {
        assert_eq!([0, 999, 1000, 12_003_040].map(grouped), ["0", "999", "1,000", "12,003,040"]);
        assert_eq!([counted(1, "run"), counted(2048, "run")], ["1 run", "2,048 runs"]);
        assert_eq!([mean(320, 32), mean(9, 2), mean(10, 3)], ["10", "4.5", "3.3"]);
        assert_eq!([96, 8000, 50 << 20].map(size), ["96 bytes", "7.8 KiB", "50 MiB"]);
    }
}
