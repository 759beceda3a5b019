"""What hvsm knows of English words: function words, their kinds, and irregular forms."""

_KINDS = (
    "a an the this that these those each every either neither some any all both such another "
    "other others own same much many more most few several",
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his "
    "himself she her hers herself it its itself they them their theirs themselves "
    "anybody anyone anything everybody everyone everything somebody someone something",
    "what which who whom whose when where why how whatever whichever whoever whenever wherever "
    "whether whereas whereby wherein",
    "am is are was were be been being have has had having do does did doing done "
    "can cannot could may might must shall should will would ought",
    "about above across after against along among amongst around as at before behind below "
    "beside besides between beyond by down during for from in into of off on onto out over per "
    "since than through throughout till to toward towards under until up upon via with within "
    "without",
    "and or but nor so yet if because although though while unless",
    "not no also again already else even ever further hence here however just now once only "
    "please quite rather still then there thereby therefore thus too very",
    "'s 'd 'm 're 've 'll n't ca wo",
)
FUNCTION_WORDS = " ".join(_KINDS)

# Negation and direction turn the sense of a short query around.
DECISIVE = (
    "not no n't cannot nor neither without against off out up down over under above below before "
    "after"
)
# So do these after a verb, as in "turn on" and "log in".
PARTICLES = "on in"
# These are also nouns or names: a will, in May, the US.
HOMOGRAPHS = "a being can it may might mine us who will"
# People type these in capitals between the words of a query; they are no acronyms.
CONNECTIVES = "and or not"

# These are function words in other languages, but no sign that a text is in one.
LOOKALIKES = (
    "ai ale bare bent bin car care co com come comment con die dig door dos dove encore end era fi "
    "go ham hat hay heel hi io jim man med men met min mint mod non one os pod plus pour pro sea "
    "sense sin sit son sub sue tan ten tom ton vain van ve volt want war word"
)

# Forms that are common words in their own right (left, saw, found, rose) are left alone.
_IRREGULAR = """
not n't, can ca, will wo,
child children, man men, woman women, person people, foot feet, tooth teeth, goose geese,
mouse mice, louse lice, ox oxen, knife knives, wife wives, wolf wolves, shelf shelves,
half halves, calf calves, loaf loaves, thief thieves, scarf scarves, hoof hooves, elf elves,
analysis analyses, crisis crises, thesis theses, hypothesis hypotheses, diagnosis diagnoses,
parenthesis parentheses, oasis oases, index indices, matrix matrices, vertex vertices,
vortex vortices, appendix appendices, criterion criteria, phenomenon phenomena,
bacterium bacteria, curriculum curricula, spectrum spectra, stratum strata, maximum maxima,
minimum minima, memorandum memoranda, mitochondrion mitochondria, automaton automata,
corpus corpora, genus genera, cactus cacti, fungus fungi, nucleus nuclei, radius radii,
stimulus stimuli, locus loci, alumnus alumni, syllabus syllabi, formula formulae, larva larvae,
antenna antennae, vertebra vertebrae, schema schemata, bus buses, gas gases, quiz quizzes,
arise arose arisen, awake awoke awoken, beat beaten, become became, begin began begun, bend bent,
bite bitten, bleed bled, blow blew blown, break broke broken, breed bred, bring brought,
build built, burn burnt, buy bought, catch caught, choose chose chosen, cling clung, come came,
creep crept, deal dealt, dig dug, draw drew drawn, dream dreamt, drink drank drunk,
drive drove driven, eat ate eaten, fall fell fallen, feel felt, fight fought, flee fled,
fly flew flown, forbid forbade forbidden, forget forgot forgotten, forgive forgave forgiven,
freeze froze frozen, get got gotten, give gave given, go goes went gone, grow grew grown,
hang hung, hear heard, hide hid hidden, hold held, keep kept, kneel knelt, know knew known,
lay laid, leap leapt, learn learnt, lend lent, lose lost, make made, mean meant, meet met,
mislead misled, overcome overcame, pay paid, rebuild rebuilt, repay repaid,
rewrite rewrote rewritten, ride rode ridden, ring rang, rise risen, run ran, say said, see seen,
seek sought, sell sold, send sent, shake shook shaken, shine shone, show shown,
shrink shrank shrunk, sing sang sung, sink sank sunk, sleep slept, slide slid, speak spoke spoken,
spend spent, spin spun, stand stood, steal stole stolen, stick stuck, sting stung, strike struck,
swear swore sworn, sweep swept, swim swam swum, swing swung, take took taken, teach taught,
tear tore torn, tell told, think thought, throw threw thrown, undergo underwent undergone,
understand understood, undertake undertook undertaken, uphold upheld, wake woke woken,
wear wore worn, weave wove woven, weep wept, win won, withdraw withdrew withdrawn,
withhold withheld, write wrote written
"""
BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms
}
BASE_FORMS |= {
    f"{trade}men": f"{trade}man"
    for trade in ("business", "chair", "crafts", "fire", "fisher", "gentle", "police", "sales")
} | {"grandchildren": "grandchild"}
