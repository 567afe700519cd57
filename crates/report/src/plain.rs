/// Removes escape sequences and control characters, so that a program's or a user's text cannot
/// steer the terminal or break out of its line.
pub fn plain(text: &str) -> String {
    console::strip_ansi_codes(text).replace(char::is_control, " ")
}
