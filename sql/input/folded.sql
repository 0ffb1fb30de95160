-- Outside ASCII, lower() depends on the database's locale. So the capitals that are left once a text is decomposed are
-- listed, beside their small letters: those of the Latin, Greek, Cyrillic and Armenian alphabets.
create or replace function capital_letters() returns text language sql immutable
return 'ÆÐØÞĐĦŁŊŒŦƁƂƄƆƇƉƊƋƎƏƐƑƓƔƖƗƘƜƝƟƢƤƦƧƩƬƮƱƲƳƵƷƸƼǤǶǷΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩςϏЂЄЅІЈЉЊЋЏАБВГДЕЖЗ'
       'ИКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯҊҌҎҐҒҔҖҘҚҜҞҠҢҤҦҨҪҬҮҰҲҴҶҸҺҼҾӀӃӅӇӉӋӍӔӘӠӨӶӺӼӾԱԲԳԴԵԶԷԸԹԺԻԼԽԾԿՀՁՂՃՄՅՆՇՈՉ'
       'ՊՋՌՍՎՏՐՑՒՓՔՕՖẞ';

create or replace function small_letters() returns text language sql immutable
return 'æðøþđħłŋœŧɓƃƅɔƈɖɗƌǝəɛƒɠɣɩɨƙɯɲɵƣƥʀƨʃƭʈʊʋƴƶʒƹƽǥƕƿαβγδεζηθικλμνξοπρστυφχψωσϗђєѕіјљњћџабвгдежз'
       'иклмнопрстуфхцчшщъыьэюяҋҍҏґғҕҗҙқҝҟҡңҥҧҩҫҭүұҳҵҷҹһҽҿӏӄӆӈӊӌӎӕәӡөӷӻӽӿաբգդեզէըթժիլխծկհձղճմյնշոչ'
       'պջռսվտրցւփքօֆß';

-- A text without its case, width and Unicode form. The fewer letters it is given, the quicker it is.
create or replace function folded(
    p_text text, p_capitals text default capital_letters(), p_small text default small_letters()
) returns text language sql immutable
return case when octet_length(p_text) = length(p_text) then lower(p_text collate "C")
            else replace(translate(lower(normalize(p_text, nfkd) collate "C"), p_capitals, p_small), 'ß', 'ss') end;
