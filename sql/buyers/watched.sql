-- The requests of a batch that units and the buyer's counter do not settle, and that decide() must
-- see: a blocked buyer, an identity or a capped buyer who has come before, or a waiter of several lines.
create or replace function watched_requests(
    p_shop text, p_sale sales, p_buyers text[], p_stored bigint[], p_last_uses jsonb,
    p_buyer_of integer[], p_waitlist boolean[], p_identities text[], p_line_ends integer[]
) returns boolean[] language plpgsql as $$
declare
    v_is_known boolean[];
    v_watched boolean[] := array_fill(false, array[cardinality(p_buyer_of)]);
    v_shared integer;
begin
    if exists (select from blocked_buyers b where b.shop = p_shop) then
        v_is_known := array(select (select true from blocked_buyers b where b.shop = p_shop and b.buyer = k.buyer) from (select unnest(p_buyers) as buyer) k);
    end if;
    for i in 1 .. cardinality(p_buyer_of) loop
        if v_is_known[p_buyer_of[i]] or (p_sale.holds_per_buyer is not null and p_stored[p_buyer_of[i]] is not null)
           or p_last_uses ?| split_identities(p_identities[i]) or (p_waitlist[i] and p_line_ends[i] > coalesce(p_line_ends[i - 1], 0) + 1) then
            v_watched[i] := true;
        end if;
        if p_sale.holds_per_buyer is not null then
            v_is_known[p_buyer_of[i]] := true;
        end if;
    end loop;

    if p_identities is not null then
        for v_shared in
            select unnest(array_agg(u.n))
            from (select unnest(split_identities(k.joined)) collate "C" as identity, k.n from unnest(p_identities) with ordinality k (joined, n)) u
            group by u.identity having count(*) > 1
        loop
            v_watched[v_shared] := true;
        end loop;
    end if;
    return v_watched;
end
$$;
