//! The text of the sample Word documents.

use std::sync::LazyLock;

use super::word::{Block::*, document};

/// Versions 1.0 and 2.0 of the tour's document.
pub(super) static TRAVEL: LazyLock<[Vec<u8>; 2]> =
    LazyLock::new(|| [travel(["€160", "€120", "€180"]), travel(["€190", "€140", "€210"])]);

pub(super) static REMOTE_WORK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    document(&[
        Title("Remote Work Policy"),
        Heading("Eligibility"),
        Clause("Anyone whose role allows it may work remotely for up to *three days* a week."),
        Clause("Working from another country needs the written consent of the People team."),
        Heading("Equipment"),
        Clause("Contoso provides a laptop, a monitor and a headset."),
        Clause("Lock your screen whenever you leave it, and keep printed papers out of sight."),
    ])
});

fn travel([capital, elsewhere, overseas]: [&str; 3]) -> Vec<u8> {
    document(&[
        Title("Travel and Expenses Policy"),
        Paragraph("*Owner:* Finance. *Applies to:* all employees and contractors of Contoso."),
        Heading("Purpose"),
        Clause("This policy sets out what Contoso pays for when you travel on its business, and how you are repaid."),
        Clause("Spend the company's money as carefully as you would spend your own."),
        Heading("Booking travel"),
        Clause("Get your manager's approval before you book."),
        Clause("Take the train where the journey lasts under four hours."),
        Clause("Fly in economy class. Premium economy is allowed on flights of more than eight hours."),
        Heading("Hotels and meals"),
        Clause("The limits below include taxes and service charges."),
        Table(&[
            ["Destination", "Hotel, per night", "Meals, per day"],
            ["European capitals", capital, "€60"],
            ["Elsewhere in Europe", elsewhere, "€45"],
            ["Outside Europe", overseas, "€70"],
        ]),
        Clause("Contoso does not pay for minibars, fines or the costs of a companion."),
        Heading("Claiming expenses"),
        Clause("Submit expense claims within *30 days* of the end of the trip."),
        Clause("Attach an itemised receipt for every amount above €25."),
        Clause("Finance pays approved claims with the next monthly salary."),
        Heading("Exceptions"),
        Clause("Only the Finance Director may grant an exception, and only in writing."),
    ])
}
