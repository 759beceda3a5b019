"""What a few words find first. Each rival is shorter, or says a word more often."""

import pytest

from hvsm.analysis import Analysis, Analyzer
from tests.samples import ids

# A query, the text that must come first, and its rivals.
FUNCTION_WORDS = [
    ("IT budget", "The board cut the IT budget again this year.", "Budget day.", "Budget for it."),
    ("WHO", "Malaria figures from the WHO arrive today.", "Who knocked?", "Guess who."),
    ("US", "Shipping to the US takes nine days.", "Call us.", "Write to us."),
    ("us visa", "Getting a US visa takes patience and money.", "Visa fees."),
    ("May rent", "The rent for May arrived late again.", "Rent may rise.", "Rent for July."),
    ("hepatitis A", "Travellers want jabs against hepatitis A.", "Hepatitis B.", "A hepatitis."),
    ("not refundable", "Sale tickets are not refundable here.", "Refundable.", "It is refundable."),
    ("switch on heating", "Switch on heating from the hall panel.", "Switch off heating."),
    ("tea without sugar", "She drinks tea without sugar daily.", "Tea with sugar."),
    ("as you were", "The sergeant barked: as you were, lads!", "You were as tall.", "Were you?"),
]
NAMES = [
    ("TX900", "The TX-900 drill comes with a case.", "TX-901.", "900 for the TX."),
    ("QR-77", "Order the QR77 filter by Friday.", "QR-78.", "77 QR."),
    ("email", "Send an e-mail to the caretaker.", "Mail it."),
    ("co-op", "The co-op sells lentils loose.", "A coop.", "Op and co."),
    ("oneill", "Mr O'Neill teaches the cello.", "Neill."),
    ("iphone case", "A leather iPhone case is in stock.", "A phone case."),
    ("read_timeout", "Raise read_timeout when a proxy is slow.", "readTimeout", "Read timeout."),
    ("retryDelay", "The key retry_delay is in seconds.", "Delay the retry, retry, retry."),
    ("user agent", "Call parseUserAgent on each header.", "A travel agent."),
    ("pool_size", "Set db.pool_size in the file.", "Pool size, pool size."),
    ("os.path", "Use os.path.join for folders.", "A path for the OS."),
    ("F#", "We wrote the pricing engine in F#.", "Grade F.", "F++"),
    (".env", "Keep secrets in the .env file only.", "The env."),
    ("--dry-run", "Pass --dry-run to see the plan.", "A dry-run.", "Run dry."),
    ("__len__", "Define __len__ on the container class.", "Ask Len."),
    ("2.7.18", "Version 2.7.18 was the last of its line.", "2.7.1", "18.7.2", "2718"),
    ("4.2", "Upgrade to 4.2.9 before the winter.", "2.4", "42"),
    ("10.0.0.7", "The printer lives at 10.0.0.7 now.", "10.0.0.8", "7.0.0.10"),
    ("jo.kim@mail.test", "Ask jo.kim@mail.test for a key.", "kim.jo@mail.test", "jo.kim@web.test"),
    ("mail.example", "Post it to pat@mail.example at once.", "Example mail."),
    ("5550123", "Ring 555-0123 after six.", "555-0124"),
    ("31000", "The van cost 31,000 in the end.", "31 vans, 000.", "1,000"),
    ("75", "The fine is 75.00 for a first offence.", "75.50", "175"),
    ("250 ml", "Pour 250ml over the couscous.", "500 ml", "250 g"),
    ("maintenance", "The mainte-\nnance hatch is locked.", "A hatch."),
    ("well-known", "It is a well-\r\n  known trick.", "Known well."),
]
FORMS = [
    ("malaga", "We flew to Málaga in June.", "Malta."),
    ("crème", "A pot of creme for the tart.", "Crew."),
    ("lodz", "Trams in Łódź are yellow.", "Lodge."),
    ("résumé", "Attach your résumé to the form.", "Resume.", "Resume, resume."),
    ("שלום", "אמר שָׁלוֹם לכולם", "חלום"),
    ("كتب", "هو كَتَبَ الدرس", "هو قرأ"),
    ("университет", "Старый университе́т закрыт", "Школа"),
    ("universe", "The universe is older than they thought.", "University.", "Universal."),
    ("goose", "Two geese crossed the lane.", "Gorse."),
    ("bought", "They will buy the orchard.", "Bough."),
    ("北京", "他明年去北京学习", "京都在北方"),
    ("brass lamp", "Lamps " + "and many other goods, " * 20 + "of brass.", "Lamp, lamp.", "Brass."),
]
KINDS = FUNCTION_WORDS + NAMES + FORMS


@pytest.mark.parametrize("vectors", ["none", "builtin"])
def test_the_right_text_wins_outright(index_of, vectors):
    texts = dict.fromkeys(text for _, *texts in KINDS for text in texts)
    index = index_of(*texts, vectors=vectors, language="en")
    found = index.search_batch([query for query, *_ in KINDS])
    winners = {
        query: hits[0].id
        for (query, *_), hits in zip(KINDS, found, strict=True)
        if hits and (len(hits) == 1 or hits[0].score > 1.01 * hits[1].score)
    }
    assert winners == {query: right for query, right, *_ in KINDS}


def test_light_words_find_nothing_beside_others_and_scores_add_up(index_of):
    index = index_of("The price of rye", "The end of it", "Rye, price")
    hits = index.search("the price of rye", explain=True)
    assert ids(hits) == ["The price of rye", "Rye, price"]
    plain = index.search("the price of rye")
    assert [hit.score for hit in hits] == pytest.approx([hit.score for hit in plain], rel=1e-2)
    assert {"coverage", "word", "exact", "pair"} <= hits[0].explanation.dimensions.keys()


def test_a_description_gives_no_bonus_even_for_a_corrected_word(index_of):
    index = index_of("barley oats rye wheat millet sorghum", "quinoa")
    hits = index.search("barley oats rye wheat millet sorghum qiunoa", explain=True)
    assert [hit.id[:6] for hit in hits] == ["barley", "quinoa"]
    assert not any("coverage" in hit.explanation.dimensions for hit in hits)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("The WHO said it was in May", ["WHO", "May"]),
        ("WHO IS IT THAT WAS HERE", []),
        ("How To Buy A Boat", []),
        ("cats AND dogs", []),
        ("She signed the will, and we will too", ["will"]),
    ],
)
def test_function_words_that_are_names(text, named):
    analyzer = Analyzer(Analysis.choose())
    words = [token.text for token in analyzer.tokens([text])[0] if not token.is_stop]
    assert [word for word in words if word.lower() in analyzer.tagger.stop_words] == named
