//! Checks a caller's formula and gives it the form that the file stores. Excel offers to repair a
//! workbook in which one formula does not parse, so what is plainly malformed is refused here.

use crate::excerpt::shorten;
use crate::sheet::address::unquote;
use crate::sheet::formula::{Kind, Token, tokens};
use crate::sheet::model::Workbook;
use crate::{Error, xml};

/// Excel's limits.
const MAX_LENGTH: usize = 8192;
const MAX_TEXT_LENGTH: usize = 255;
const MAX_QUOTED_BYTES: usize = 200;

/// Functions newer than Excel 2007, which the file names with `_xlfn.`.
const NEWER: &str = "ACOT ACOTH ARABIC ARRAYTOTEXT BASE BETA.DIST BETA.INV BINOM.DIST BINOM.DIST.RANGE BINOM.INV \
    BITAND BITLSHIFT BITOR BITRSHIFT BITXOR CEILING.MATH CEILING.PRECISE CHISQ.DIST CHISQ.DIST.RT CHISQ.INV \
    CHISQ.INV.RT CHISQ.TEST COMBINA CONCAT CONFIDENCE.NORM CONFIDENCE.T COT COTH COVARIANCE.P COVARIANCE.S CSC CSCH \
    DAYS DECIMAL ENCODEURL ERF.PRECISE ERFC.PRECISE EXPON.DIST F.DIST F.DIST.RT F.INV F.INV.RT F.TEST FILTERXML \
    FLOOR.MATH FLOOR.PRECISE FORECAST.ETS FORECAST.ETS.CONFINT FORECAST.ETS.SEASONALITY FORECAST.ETS.STAT \
    FORECAST.LINEAR FORMULATEXT GAMMA GAMMA.DIST GAMMA.INV GAMMALN.PRECISE GAUSS HYPGEOM.DIST IFNA IFS IMAGE IMCOSH \
    IMCOT IMCSC IMCSCH IMSEC IMSECH IMSINH IMTAN ISFORMULA ISOWEEKNUM LOGNORM.DIST LOGNORM.INV MAXIFS MINIFS MODE.MULT \
    MODE.SNGL MUNIT NEGBINOM.DIST NORM.DIST NORM.INV NORM.S.DIST NORM.S.INV NUMBERVALUE PDURATION PERCENTILE.EXC \
    PERCENTILE.INC PERCENTRANK.EXC PERCENTRANK.INC PERMUTATIONA PHI POISSON.DIST QUARTILE.EXC QUARTILE.INC RANK.AVG \
    RANK.EQ REGEXEXTRACT REGEXREPLACE REGEXTEST RRI SEC SECH SHEET SHEETS SKEW.P STDEV.P STDEV.S SWITCH T.DIST \
    T.DIST.2T T.DIST.RT T.INV T.INV.2T T.TEST TEXTAFTER TEXTBEFORE TEXTJOIN UNICHAR UNICODE VALUETOTEXT VAR.P VAR.S \
    WEBSERVICE WEIBULL.DIST XLOOKUP XMATCH XOR Z.TEST";
/// Newer functions whose result is an array.
const SPILLING: &str = "CHOOSECOLS CHOOSEROWS DROP EXPAND FILTER HSTACK RANDARRAY SEQUENCE SORT SORTBY TAKE TEXTSPLIT \
    TOCOL TOROW UNIQUE VSTACK WRAPCOLS WRAPROWS";

fn is_listed(list: &str, function: &str) -> bool {
    list.split(' ').any(|name| name == function)
}

/// Whether a stored formula starts with a function that returns an array.
pub fn spills(formula: &str) -> bool {
    let first = formula.split('(').next().unwrap_or_default();
    first.starts_with("_xlfn.") && is_listed(SPILLING, first.rsplit('.').next().unwrap_or_default())
}

pub fn stored(book: &Workbook, formula: &str) -> Result<String, Error> {
    xml::check_characters(formula)?;
    let body = formula.trim().strip_prefix('=').unwrap_or(formula).trim();
    let tokens = tokens(body);
    let problem = if body.encode_utf16().count() > MAX_LENGTH {
        Some(format!("it is longer than {MAX_LENGTH} characters"))
    } else {
        malformed(&tokens).map(str::to_owned).or_else(|| unresolved(book, &tokens))
    };
    if let Some(problem) = problem {
        return Err(Error::invalid(format!(
            "The formula ={} was refused: {problem}.",
            shorten(body, MAX_QUOTED_BYTES)
        )));
    }
    let piece = |(index, token): (usize, &Token)| {
        let name = token.text.to_ascii_uppercase();
        match name.as_str() {
            _ if token.kind != Kind::Word || tokens.get(index + 1).is_none_or(|next| next.text != "(") => {
                token.text.to_owned()
            }
            "FILTER" | "SORT" => format!("_xlfn._xlws.{name}"),
            _ if is_listed(NEWER, &name) || is_listed(SPILLING, &name) => format!("_xlfn.{name}"),
            _ => token.text.to_owned(),
        }
    };
    Ok(tokens.iter().enumerate().map(piece).collect())
}

fn malformed(tokens: &[Token]) -> Option<&'static str> {
    let mut open = Vec::new();
    // The previous token, with a stand-in for the start.
    let mut previous = Token { kind: Kind::Sign, text: "=" };
    for token in tokens.iter().filter(|token| !token.text.trim().is_empty()) {
        let follows_value = previous.kind != Kind::Sign || matches!(previous.text, ")" | "}" | "%" | "!");
        let is_number = |token: &Token| token.text.parse::<f64>().is_ok();
        let problem = match (token.kind, token.text) {
            (Kind::Unclosed, _) => "a quotation mark or bracket is not closed",
            (Kind::Text, text) if text.replace("\"\"", "\"").encode_utf16().count() > MAX_TEXT_LENGTH + 2 => {
                "quoted text is longer than 255 characters"
            }
            (Kind::Brackets, text) if text.starts_with("[@") => "write [@Column] as Table[[#This Row],[Column]]",
            (Kind::Brackets, _) if previous.kind != Kind::Word => {
                "brackets must follow a table's name, and links to other workbooks are made in Excel"
            }
            (Kind::Text, _) if follows_value => "an operator is missing",
            (Kind::Word, _)
                if previous.kind != Kind::Sign
                    && (is_number(token) || is_number(&previous) || previous.kind == Kind::Text) =>
            {
                "an operator is missing"
            }
            (Kind::Sign, "(" | "{") => {
                open.push(token.text);
                ""
            }
            (Kind::Sign, ")") if open.pop() != Some("(") => "its parentheses do not pair up",
            (Kind::Sign, "}") if open.pop() != Some("{") => "its braces do not pair up",
            (Kind::Sign, ";") if open.last() != Some(&"{") => "separate arguments with commas, as in US English",
            (Kind::Sign, ",") if open.is_empty() => "a comma stands outside a function; decimals take a point",
            (Kind::Sign, ")" | ",") if matches!(previous.text, "(" | ",") => "",
            (Kind::Sign, "=" | ">") if matches!((previous.text, token.text), ("<", _) | (">", "=")) => "",
            (Kind::Sign, ")" | "}" | "," | ";" | "*" | "/" | "^" | "&" | "%" | ":" | "!" | "=" | "<" | ">") => {
                if follows_value {
                    ""
                } else {
                    "an operator lacks its operand"
                }
            }
            (Kind::Sign, "#") if follows_value && previous.text != "!" => "spill references (A1#) are made in Excel",
            (Kind::Sign, "+" | "-" | "#") => "",
            (Kind::Sign, _) => "it holds a character that is not an operator; text takes straight double quotes",
            _ => "",
        };
        if !problem.is_empty() {
            return Some(problem);
        }
        previous = *token;
    }
    if !open.is_empty() {
        return Some("its parentheses do not pair up");
    }
    (previous.kind == Kind::Sign && !matches!(previous.text, ")" | "}" | "%" | "!")).then_some("it is incomplete")
}

/// Sheets, tables and parameters that Excel would not find.
fn unresolved(book: &Workbook, tokens: &[Token]) -> Option<String> {
    tokens.windows(2).enumerate().find_map(|(index, pair)| {
        let name = unquote(pair[0].text);
        let is_error_value = tokens[..index].last().is_some_and(|previous| previous.text == "#") || name == "0";
        let mut tables = book.sheets.iter().flat_map(|sheet| &sheet.tables);
        match pair[1].text {
            "!" if !is_error_value && name.split(':').any(|sheet| book.sheet_named(sheet).is_none()) => {
                Some(format!("there is no sheet {name} (a name with spaces takes single quotes)"))
            }
            "(" if name.eq_ignore_ascii_case("LET") || name.eq_ignore_ascii_case("LAMBDA") => {
                Some("LET and LAMBDA store their parameters in a special form, so enter it in Excel".to_owned())
            }
            _ if pair[1].kind == Kind::Brackets
                && !tables.any(|table| table.name.to_lowercase() == name.to_lowercase()) =>
            {
                Some(format!("there is no table {name}"))
            }
            _ => None,
        }
    })
}
