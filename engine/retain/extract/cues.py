"""Turns of phrase in English and Japanese. Each is evidence to weigh, and few decide anything alone."""

import re
from collections.abc import Iterable


class _Cue:
    """Two patterns that respect case are searched several times faster than one that ignores it."""

    def __init__(self, english: str, japanese: str = "(?!)") -> None:
        self._english = re.compile(rf"\b(?:{english})\b", re.ASCII).search
        self._japanese = re.compile(japanese).search

    def search(self, text: str) -> bool:
        return bool(self._english(text.lower()) or (not text.isascii() and self._japanese(text)))


def _opening(english: str, japanese: str) -> re.Pattern[str]:
    return re.compile(rf"^\W*?(?:(?:{english})\b|{japanese})", re.IGNORECASE)


CHOICE = _Cue(
    r"go(?:ing)? with|we(?:'ll| will|'re going to)? use|let'?s (?:use|keep|say|stick|standardi[sz]e)|decided|decision"
    r"|settled?|stick (?:with|to)|stay (?:on|with)|chose|chosen|prefer|rather|standardi[sz]\w+|default to|it is$",
    r"[にと](?:する|しよ|します|しま(?:しょ|した)|しと[くこい]|した$)|で(?:い[くこき]|行[くこき]|いい|十分|統一|進め"
    r"|固定)|に決[めま定]|採用|方針|ことに[しすな]|使[うお]|使いま|[形式用向]で",
)
RETIRING = _Cue(
    r"actually|scratch that|throw away"
    r"|instead|no longer|any ?more|drop(?:ping|ped)?|ditch\w*|scrap\w*|replac\w+|switch\w*|mov(?:e|ing) (?:off|away"
    r"|from)|get rid of|rip out|forget|mistake|bad idea|has to go|(?:is|are) (?:out|gone|dead)|changed? (?:my"
    r"|our) minds?|second thought|go back to|migrat(?:e|ing) (?:to|from|off)|retire|abandon\w*|give up on|done with"
    r"|new plan",
    r"やめ|止め[てる]|廃止|捨て|乗り換え|切り替え|置き換え|移行|撤回|やっぱ|方針変更|に戻[すし]|に変[え更]|代わりに"
    r"|失敗だった",
)
STANDING = _Cue(
    r"never|always|ever|from (?:now|here) on|going forward|in (?:the )?future|in this (?:repo|project|codebase|app)"
    r"|rule|convention|banned|forbidden|not allowed|no exceptions|whenever|any ?time|must(?:n'?t| not)?|lesson learned",
    r"絶対|必ず|常に|いつも|毎回|今後|以後|以降は|これから[はも]|禁止|厳禁|ルール|決まり|原則|一切|二度と|例外なく"
    r"|ては(?:いけ|なら)|こと$|この(?:リポジトリ|プロジェクト)",
)
UNIVERSAL = _Cue(
    r"all|every|each|any(?:thing|where)?|every(?:thing|where|one)|only", "全部|ぜんぶ|すべて|全て|一律|だけ|のみ"
)
BECAUSE = _Cue(
    r"because|since|cause|cuz|so that|so (?:we|it|they|you)|otherwise|that'?s why|the reason|that way|the whole point",
    r"ので|んで[、。]|から(?:[、。ねなさ]|です|$)|ため|[いるだ]し(?:[、。]|$)|理由|じゃないと|ないと|んだよ|んよ"
    r"|んです",
)
NEED = _Cue(
    r"ha(?:ve|s) to|needs? to|can'?t|cannot|won'?t|don'?t want|require\w*|contract|legal|budget|fyi|constraint",
    r"必要|たくない|できない|困る|無理|前提|要件|契約|優先|大事|ないといけ|しかない",
)
TROUBLE = _Cue(
    r"errors?|fail\w*|broken?|crash\w*|bugs?|slow|stuck|hangs?|outage|incident|postmortem|flaky|wrong|complain\w*|angry"
    r"|missing|lost|leak\w*|times? out|twice|keeps? \w+ing|doesn'?t|didn'?t|isn'?t|not working|\w+(?:error|exception)",
    r"エラー|落ち|壊れ|バグ|遅い|おそい|重い|障害|苦情|クレーム|失敗|おかしい|化け|ずれ|固ま|動かない|消え|問い合わせ"
    r"|[てで]しまう|ちゃう",
)
HEDGE = _Cue(
    r"maybe|perhaps|might|some ?day|one day|eventually|wonder\w*|curious|not sure|not now|later|wish|hypothetical\w*"
    r"|should(?:'ve| have)|would be (?:nice|cool)|at some point|thinking|lol",
    r"かも|いつか|そのうち|将来|たらいい|かなあ|迷っ|保留|様子見|みただけ|しだい|次第|けどね|気がする",
)
CHORE = _Cue(
    r"commit|push|pr|pull request|rebase|merge|branch|readme|changelog|typo|lint\w*|tests?|screenshot|diff|logs|issue"
    r"|ticket|docs|button|label|title|header|footer|padding|colou?r|font",
    r"コミット|プッシュ|ブランチ|誤字|テスト|差分|スクショ|ボタン|余白|文言|タイトル|フッター|ヘッダー|見出し",
)
ERRAND = _opening(
    r"(?:(?:ok|now|and|also|then|just|please|pls|let'?s),? )*(?:add|fix|write|create|build|implement|update|run|rerun"
    r"|check|look|show|find|explain|review|rename|delete|remove|open|commit|push|try|investigate|refactor|give|list"
    r"|read|help|clean|summari[sz]e|verify|search|install|revert|confirm|debug|test|tell|draft|start|finish)",
    r".*(?:直し|足し|作っ|見せ|調べ|見|み|追加し|修正し|確認し|実装し|更新し|まとめ|流し|試し|教え)(?:て|とい)(?:て"
    r"|ください|くれ|ね)?$",
)
NARRATING = _Cue(
    r"yesterday|last (?:night|week|month|year|time)|this morning|ago|since|was|were|had|did|got|went|came|said|says?"
    r"|saw|found|told|tried|used to|previous|\w{3,}ed (?:a|an|the|it|to|us|me|that|\d+)",
    r"昨[日夜年]|先[週月日]|今[朝週月]|さっき|前の|らしい|って[言苦連。]|って$|だって|[てで](?:る|た|ない"
    r"|います)(?:けど)?$|った$|きた$",
)
PEOPLE = _Cue(
    r"customers?|clients?|users?|people|they|their|she|he|some(?:one|body)|nobody|everyone|boss|team|staff|guys?",
    r"お客|利用者|ユーザー|先方|現場|みんな|誰も|の人|さん",
)
POINTING = _Cue(r"this|that|these|those|it|them|here|above|following", "これ|それ|この|その|さっき|以下|上記")
FOR_NOW = _Cue(
    r"for now|yet|first|today|this time|real quick|again|pls|please", "いったん|一旦|とりあえず|まず|今日|今回"
)
QUANTITY = re.compile(
    r"(?:\d|\b(?:one|two|three|four|five|six|ten))[\d,.]*\s?(?:%|[kmg]i?b\b|ms\b|[smhdk]\b|px|dp|hz|sec|min|hour|day"
    r"|week|month|year|times|tries|retries|秒|分|時|日|週|[かヶカ]月|年|回|件|桁|円|万|人|文字)|[$€£¥]\d|hourly|daily"
    r"|nightly|weekly|monthly",
    re.IGNORECASE,
)
ASKING = re.compile(
    r"[?？]\W*$|^(?:(?:ok|so|and|but|wait|also),? )*(?:what|whats|why|how|which|where|who|(?:is|are|does|did|can|could"
    r"|should|would|will) (?:it|that|this|there|we|you|i|they|the))\b|(?:っけ|ですか|ますか|でしょうか|どうする"
    r"|どうしよう)。?$",
    re.IGNORECASE,
)
SUGGESTING = _Cue(
    r"i'?d|i would|suggest\w*|recommend\w*|propos\w+|we (?:could|should)|how about|what about|shall we|my (?:plan|pick)"
    r"|(?:'m|am) planning|(?:option|approach|way|route|alternative) (?:is|would)",
    r"提案|おすすめ|お勧め|推奨|ませんか|ましょう|どうでしょう|いかが|(?:の|ほう|方)が[よい良]|と思います"
    r"|考えています|手もあ|べき",
)
CAUSING = _Cue(
    r"root cause|caused?|causes|causing|culprit|because|turns out|which is why|that'?s why|due to"
    r"|(?:problem|issue|bug|reason) (?:is|was)|so|never|when(?:ever)?",
    r"原因|ため|せいで|ので|しまい|ており",
)
FIXING = _Cue(
    r"(?:fix|solution|workaround) (?:is|was)|fix(?:es|ed)? (?:it|this) by|to (?:avoid|prevent|stop)|solves|avoids"
    r"|prevents|must|needs?|ha(?:s|ve) to|should",
    r"対策|対処|回避|解消|直り|防げ|必要があ|なければな|ようにし",
)

# A sentence that opens like this leaves the subject, and one that opens like REACTION stays with it.
SHIFT = _opening(
    r"(?:(?:ok|okay|oh|and|cool|good|great|nice|thanks|thx)[,.]? )*(?:also|next|now(?= (?:the|for|let|on))|btw"
    r"|by the way|unrelated|separately|(?:an)?other (?:thing|topic|question)|one (?:more|other|last) thing"
    r"|last (?:thing|piece|one)|different (?:thing|topic)|meanwhile|moving on|on to|while (?:i was |you'?re "
    r"|we'?re )?(?:in|at)|(?:they|we|i) also)",
    r"(?:あ[、 ]|じゃあ?、?|で、)?(?:あと(?!で)|次[、はに ]|つぎ|別件|ついでに|それと|それから|ところで|話(?:は)?変わ"
    r"|もう(?:一|ひと)つ|続いて)",
)
REFUSAL = _opening(
    r"(?:(?:hmm+|god|oh|ugh|actually|wait),? )?(?:no|nope|nah|not|don'?t|can'?t|too \w+|neither|that'?s (?:too"
    r"|overkill))",
    r"いや|いえ|いいえ|ううん|だめ|ダメ|それは|うーん|違う|ちがう|.{0,12}(?:だめ|ダメ|すぎ|なし|やめて"
    r"|無理)(?:[。、 ]|$)",
)
REACTION = _opening(
    r"ok|okay|so|then|right|yes|yeah|yep|yup|fine|alright|well|ugh|wow|exactly|in that case|that|those|just"
    r"|make (?:it|them)",
    r"じゃあ?|なら|それ|では|うん|はい|なるほど|そう|たしかに|確かに|だったら|だよね|了解|おけ",
)

# About the people in the conversation, where a decision is about the project.
PERSONAL = _Cue(r"i|i'?m|i'?ve|i'?d|me|my|you|your", "私|僕|俺|自分|あなた")
REQUEST = _Cue(r"please|pls|(?:can|could|would) (?:you|we)|help me|i'?d like|i want", "ください|下さい|お願い|もらえ")
ADDRESS = re.compile(r"https?://|(?<![\w/])@[\w./]|\.\./|\w/[\w.-]+\.[a-z]{1,4}\b", re.ASCII)
# How to get on with the work at hand, which settles nothing about the project.
PROCEDURE = _Cue(
    r"(?:this|separate|new|another) session|subagents?|stop here|skip (?:it|this)|(?:do|leave) nothing"
    r"|(?:commit|push) (?:it|this|now)|(?:open|create) a (?:pr|pull request)|keep the branch|can be closed"
    r"|close (?:it|the (?:issue|ticket))",
    r"このセッション|サブエージェント|何もしない|ここで(?:止|終)",
)
WORKFLOW = re.compile(
    r"(?:(?:ok|okay|yes|yeah|great|thanks|now|please|pls|and|then|can you|commit|push|continue|go on|run|create|open"
    r"|make|a|the|it|this|that|pr|tests?|again|changes|fix|these|ls|コミット|プッシュ|テスト|して|しといて|ください"
    r"|流して|と|を)(?![a-z])\W*+){1,8}",
    re.IGNORECASE,
)
CHOOSING = _Cue(
    r"which|options?|prefer\w*|candidates|ways|alternatives?|approaches|choices?|either|possibilities|routes",
    r"案|どれ|どちら|候補|通り|選択|方法|方式",
)
OFFERING = _Cue(
    r"if you (?:want|like), i can|(?:shall|should) (?:i|we)|(?:want|like) me to",
    "(?<!どうし)ましょうか|(?<!どう)しますか",
)
GUESSING = _Cue(
    r"likely|probably|may|might|could|maybe|perhaps|presumably|seems?|suspect|guess|theory|i think|not sure",
    r"かもしれ|おそらく|可能性|と思われ|ようです",
)
DOUBT = _Cue(
    r"are you sure|still|again|same (?:thing|error|problem)|(?:didn'?t|doesn'?t) (?:work|help|mean)",
    r"まだ|また|本当に|ほんとに|直ってな|変わらな|同じエラー",
)

# The agent names the road not taken.
ALTERNATIVE = _Cue(
    r"would (?:also|only|work|do)|(?:also|too|as well),? but|as well|alternativ\w+|other (?:way|option|route)"
    r"|if we ever|otherwise",
    r"でも(?:動|可能|でき|よい|いい)|[案手]もあ|別案|代わりに|ほかに",
)
# The user carves out a case and leaves an earlier decision standing.
EXCEPTION = _Cue(
    r"only (?:those|these|for|the|that|this)|just (?:for|those|these)|except\w*|(?:don'?t|doesn'?t|won'?t) change"
    r"|(?:stays?|remains?) (?:as|how|the|on|in|at|with|where|put)|unchanged|untouched|still|the rest|everything else"
    r"|as (?:is|before|they are|it is)",
    r"そのまま|のまま|だけ[はの別]|に限[りっ]|例外|今まで[通ど]|これまで[通ど]|従来|変えない|据え置|以外は",
)
# The agent reports that it changed what was there, rather than adding to it.
CHANGING = _Cue(
    r"no longer|moved?|migrated|ported|replaced|switched|swapped|converted|removed|deleted|rewritten|recomputed",
    r"移し|移行|置き換え|差し替え|切り替え|外し|止め|変更|変え|再計算|書き直し",
)

ALL = {name: cue for name, cue in list(globals().items()) if isinstance(cue, re.Pattern | _Cue)}


def found(text: str, names: Iterable[str]) -> dict[str, float]:
    return {name: 1.0 for name in names if ALL[name].search(text)}
