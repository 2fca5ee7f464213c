//! Writes a list number in one of Word's formats. A format that is not known here gives digits.

/// Past this, letters and numerals repeat into very long labels.
const MAX_SPELLED: usize = 4000;

pub fn format_number(number: usize, format: &str) -> String {
    match format {
        "none" | "bullet" => String::new(),
        "decimalZero" => format!("{number:02}"),
        _ if number == 0 || number > MAX_SPELLED => number.to_string(),
        "lowerLetter" => repeated(number, "abcdefghijklmnopqrstuvwxyz"),
        "upperLetter" => format_number(number, "lowerLetter").to_uppercase(),
        "russianLower" => repeated(number, "абвгдежзиклмнопрстуфхцчшщыэюя"),
        "russianUpper" => format_number(number, "russianLower").to_uppercase(),
        "lowerRoman" => roman(number),
        "upperRoman" => roman(number).to_uppercase(),
        "ordinal" => format!("{number}{}", ordinal_suffix(number)),
        "cardinalText" if number < 100 => capitalized(&cardinal(number)),
        "ordinalText" if number < 100 => capitalized(&ordinal(number)),
        "decimalEnclosedCircle" | "decimalEnclosedCircleChinese" if number <= 20 => {
            ('①'..='⑳').skip(number - 1).take(1).collect()
        }
        "ideographTraditional" if number <= 10 => repeated(number, "甲乙丙丁戊己庚辛壬癸"),
        "aiueoFullWidth" if number <= 20 => repeated(number, "アイウエオカキクケコサシスセソタチツテト"),
        "ganada" if number <= 14 => repeated(number, "가나다라마바사아자차카타파하"),
        "chineseCounting"
        | "chineseCountingThousand"
        | "japaneseCounting"
        | "taiwaneseCounting"
        | "taiwaneseCountingThousand"
            if number < 100 =>
        {
            han(number)
        }
        _ => number.to_string(),
    }
}

/// After "z" Word goes on with "aa" and "bb".
fn repeated(number: usize, alphabet: &str) -> String {
    let size = alphabet.chars().count();
    alphabet.chars().skip((number - 1) % size).take(1).collect::<String>().repeat((number - 1) / size + 1)
}

fn roman(mut number: usize) -> String {
    let numerals = [
        (1000, "m"),
        (900, "cm"),
        (500, "d"),
        (400, "cd"),
        (100, "c"),
        (90, "xc"),
        (50, "l"),
        (40, "xl"),
        (10, "x"),
        (9, "ix"),
        (5, "v"),
        (4, "iv"),
        (1, "i"),
    ];
    let mut text = String::new();
    for (value, numeral) in numerals {
        text += &numeral.repeat(number / value);
        number %= value;
    }
    text
}

fn ordinal_suffix(number: usize) -> &'static str {
    match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    }
}

fn cardinal(number: usize) -> String {
    const SMALL: &str = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
    const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
    let word = |words: &str, index: usize| words.split(' ').nth(index).unwrap_or_default().to_owned();
    match number {
        ..20 => word(SMALL, number - 1),
        _ if number.is_multiple_of(10) => word(TENS, number / 10 - 2),
        _ => format!("{}-{}", word(TENS, number / 10 - 2), word(SMALL, number % 10 - 1)),
    }
}

fn ordinal(number: usize) -> String {
    let endings = [
        ("one", "first"),
        ("two", "second"),
        ("three", "third"),
        ("ve", "fth"),
        ("eight", "eighth"),
        ("nine", "ninth"),
        ("y", "ieth"),
        ("", "th"),
    ];
    let word = cardinal(number);
    endings.iter().find_map(|(old, new)| Some(format!("{}{new}", word.strip_suffix(old)?))).unwrap_or_default()
}

fn capitalized(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}

fn han(number: usize) -> String {
    let digit = |digit: usize| if digit == 0 { String::new() } else { repeated(digit, "一二三四五六七八九") };
    match number / 10 {
        0 => digit(number),
        1 => format!("十{}", digit(number % 10)),
        tens => format!("{}十{}", digit(tens), digit(number % 10)),
    }
}
