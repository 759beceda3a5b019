"""English function words, with the pieces that contractions split into."""

_KINDS = (
    "a an the this that these those each every either neither some any all both such another "
    "other others own same much many more most few several",
    "i me my mine myself we our ours ourselves you your yours yourself yourselves he him his "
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
ENGLISH = frozenset(" ".join(_KINDS).split())
