//! As much of Python's literal syntax as NumPy writes in a header. Nothing is evaluated.

use belay_core::{Error, Result, error};

use crate::literal::{Literal, MAX_NESTING};

/// The text is Latin-1 unless it `is_utf8`.
pub fn parse(text: &[u8], is_utf8: bool) -> Result<Literal> {
    let mut parser = Parser { text, at: 0, is_utf8 };
    let value = parser.value(0)?;
    if parser.peek().is_some() { Err(parser.unexpected()) } else { Ok(value) }
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    is_utf8: bool,
}

impl<'a> Parser<'a> {
    fn unexpected(&self) -> Error {
        error!(Format, "its header is damaged at character {}", self.at)
    }

    fn take_while(&mut self, mut accepts: impl FnMut(&u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|byte| accepts(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn peek(&mut self) -> Option<u8> {
        self.take_while(u8::is_ascii_whitespace);
        self.text.get(self.at).copied()
    }

    fn accept(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += is_next as usize;
        is_next
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.accept(byte) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn value(&mut self, depth: usize) -> Result<Literal> {
        ensure!(depth <= MAX_NESTING, "its header is nested more than {MAX_NESTING} deep");
        match self.peek() {
            Some(b'{') => self.items(b'}', |parser| parser.pair(depth + 1)).map(Literal::Map),
            Some(b'(') => self.items(b')', |parser| parser.value(depth + 1)).map(Literal::List),
            Some(b'[') => self.items(b']', |parser| parser.value(depth + 1)).map(Literal::List),
            Some(quote @ (b'\'' | b'"')) => self.string(quote),
            _ => self.word(),
        }
    }

    fn items<T>(&mut self, closer: u8, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.accept(closer) {
            items.push(item(self)?);
            if self.peek() != Some(closer) {
                self.expect(b',')?;
            }
        }
        Ok(items)
    }

    fn pair(&mut self, depth: usize) -> Result<(String, Literal)> {
        let Literal::Text(key) = self.value(depth)? else { return Err(self.unexpected()) };
        self.expect(b':')?;
        Ok((key, self.value(depth)?))
    }

    fn string(&mut self, quote: u8) -> Result<Literal> {
        self.at += 1;
        let mut is_escaped = false;
        let text = self.take_while(|&byte| {
            let continues = is_escaped || byte != quote;
            is_escaped = !is_escaped && byte == b'\\';
            continues
        });
        self.expect(quote)?;
        let latin = || text.iter().map(|&byte| byte as char).collect();
        let text = if self.is_utf8 { String::from_utf8(text.into()).ok() } else { Some(latin()) };
        text.and_then(|text| unescape(&text)).map(Literal::Text).ok_or_else(|| self.unexpected())
    }

    /// Python 2 wrote `u` before some strings and `L` after some integers.
    fn word(&mut self) -> Result<Literal> {
        let word = self.take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'-');
        match (word, self.text.get(self.at)) {
            (b"True", _) => Ok(Literal::Flag(true)),
            (b"False", _) => Ok(Literal::Flag(false)),
            (b"None" | [b'-', ..], _) => Ok(Literal::Other),
            (b"u", Some(&quote @ (b'\'' | b'"'))) => self.string(quote),
            _ => {
                let digits = str::from_utf8(word.strip_suffix(b"L").unwrap_or(word)).ok();
                digits.and_then(|digits| digits.parse().ok()).map(Literal::Count).ok_or_else(|| self.unexpected())
            }
        }
    }
}

/// Undoes the escapes that `repr` writes.
fn unescape(mut text: &str) -> Option<String> {
    let mut plain = String::new();
    while let Some((before, escape)) = text.split_once('\\') {
        let code = |digits: usize| char::from_u32(u32::from_str_radix(escape.get(1..=digits)?, 16).ok()?);
        let (character, digits) = match escape.bytes().next()? {
            b'x' => (code(2)?, 2),
            b'u' => (code(4)?, 4),
            b'U' => (code(8)?, 8),
            b'n' => ('\n', 0),
            b'r' => ('\r', 0),
            b't' => ('\t', 0),
            byte @ (b'\\' | b'\'' | b'"') => (byte as char, 0),
            _ => return None,
        };
        plain.push_str(before);
        plain.push(character);
        text = &escape[1 + digits..];
    }
    Some(plain + text)
}
