// Words that a search can do without, in lower case and without accents.
const LISTS = {
  bg: "в във да за и или към на от по при с със",
  ca: "a al als amb d de del dels el els en i l la les o per que un una",
  cs: "a do i k ke na nebo o od po pro s se u v ve z za ze",
  da: "af at de den der det eller en er et for fra i med og om pa som til ved",
  de: `aber als am an auch auf aus bei beim bis das dass dem den der des die diese dieser dieses durch ein eine einem einen
    einer eines es fuer fur gegen ich im in ins ist mit nach nicht oder ohne sich sie sind uber ueber um und unter vom von
    vor werden wie wir wird zu zum zur zwischen alle allem allen aller alles also andere anderen anderer anderes
    da damit dann denn diesem diesen doch dort er haben hat hatte hier ihr ihre ihrem ihren ihrer jede jedem jeden jeder
    jedes kann kein keine keinen koennen konnen man mein meine mich mir muss noch nur sehr sein seine seinem seinen seiner
    so solche soll sollte sondern uns unser unsere waehrend wahrend war was weil welche welchem welchen welcher welches
    wenn wieder will wo`,
  el: "απο για η και με ο οι σε στη στην στο τα τη την τησ το του των",
  en: `a about an and any are as at be been between but by can do does for from had has have how i if in into is it its my
    no not of on or our s so than that the their them there these they this those through to under us was we were what
    when where which who will with you your above after again against all am because before being below both
    did doing down during each few further having he her here him his itself just me more most nor now off once only other
    out over own same she should some such theirs themselves then too until up very while whom why`,
  es: "a al como con de del el en entre es la las lo los o para por que se sin sobre su sus un una y",
  et: "ja ning on voi",
  fi: "ja on seka tai",
  fr: `a au aux avec c ce ces cette d dans de des du en est et il j je l la le les leur n ne ou par pas pour qu que qui s sa
    se ses sont sur un une ai avait ayant elle etaient etait etant eux ils lui m ma me meme mes moi mon nos notre
    nous on ont sera seraient serait seront soient soit son suis t te tes toi tu vos votre vous y`,
  ga: "agus an ar do i le na",
  hr: "i ili iz na o od s sa u za",
  hu: "a az egy es vagy",
  it: `a agli ai al all alla alle che con d da dal dalla degli dei del dell della delle di e ed gli i il in l la le lo nei nel
    nell nella o per su sul sulla tra un una uno`,
  lt: "ar bei del i ir is su",
  lv: "ar no par un uz vai",
  mt: "ghal il jew l ta tal u",
  nl: `aan als bij dat de den der die dit door een en het in is met naar niet of om op over s te ten ter tot uit van voor zijn
    al alles andere daar dan deze dus er geen had heb hebben heeft hem hier hij hoe hun ik je kan kunnen maar me meer men
    mij mijn moet na nog nu omdat onder ons ook tegen toch toen u uw veel want was wat werd wie wil worden wordt zal ze
    zelf zich zij zo zonder zou`,
  no: "av de den det eller en er et for fra i med og om pa som til ved",
  pl: "a dla do i lub na o od oraz po przez w we z za ze",
  pt: "a ao aos as com da das de do dos e em na nas no nos o os ou para por que um uma",
  ro: "a al ale cu de din in la o pe pentru prin sau si un",
  ru: "в во для и из или к на о от по с со",
  sk: "a alebo do k na o od po pre s so v vo z za zo",
  sl: "ali in iz na o od po s v z za",
  sv: "att av de den det eller en ett for fran i med och om pa som till vid",
  tr: "bir icin ile ve veya",
};

const STOP_WORDS = new Map(Object.entries(LISTS).map(([language, list]) => [language, new Set(list.split(/\s+/))]));

export const isStopWord = (folded: string, language: string) => STOP_WORDS.get(language)?.has(folded) ?? false;

export const isAnyStopWord = (folded: string) => [...STOP_WORDS.values()].some((words) => words.has(folded));
